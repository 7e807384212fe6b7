from libc.stdint cimport uint8_t, uint16_t, uint32_t

ctypedef fused event_t:
    uint8_t
    uint16_t
    uint32_t
