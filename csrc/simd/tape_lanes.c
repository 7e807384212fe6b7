#include "tape.h"

#include <string.h>

#include "simd.h"

enum { LANES = CRN_TAPE_LANES };

#define EACH_LANE for (int lane = 0; lane < LANES; lane++)

CRN_INLINE void operate(int operation, const double *restrict as, const double *restrict bs, const double *restrict cs,
                        double *restrict out)
{
    if (operation == CRN_OP_pow) {
        /* Lanes nearly always share an exponent, and a small whole one needs no call. */
        int64_t differs = 0;
        EACH_LANE differs |= -(int64_t)(bs[lane] != bs[0]);
        if (!differs && crn_is_small_whole(bs[0])) {
            const int exponent = (int)bs[0];
            double squares[LANES];
            EACH_LANE out[lane] = 1, squares[lane] = as[lane];
            for (int bits = exponent; bits; bits >>= 1) {
                if (bits & 1)
                    EACH_LANE out[lane] *= squares[lane];
                EACH_LANE squares[lane] *= squares[lane];
            }
            return;
        }
    }
#define CRN_ROW(name, arity, value, bounds)                                                         \
    case CRN_OP_##name:                                                                             \
        _Pragma("GCC unroll 4") EACH_LANE {                                                         \
            const double a = as[lane], b = bs[lane], c = cs[lane];                                  \
            (void)b, (void)c;                                                                       \
            out[lane] = value;                                                                      \
        }                                                                                           \
        break;
    switch (operation) { CRN_OPERATIONS(CRN_ROW) }
}

void CRN_SIMD(crn_tape_lanes)(const crn_tape *tape, const int32_t *steps, long first, long end, const double *species,
                              const double *parameters, const double *times, double *registers)
{
    for (long k = first; k < end; k++) {
        const long i = steps ? steps[k] : k;
        const crn_instruction *step = &tape->instructions[i];
        const long a = (long)step->a * LANES, b = (long)step->b * LANES, c = (long)step->c * LANES;
        double *out = registers + i * LANES;
        if (step->opcode >= 0)
            operate(step->opcode, registers + a, registers + b, registers + c, out);
        else if (step->opcode == CRN_CONSTANT)
            EACH_LANE out[lane] = tape->constants[step->a];
        else if (step->opcode == CRN_WEIGHTED_SUM)
            EACH_LANE out[lane] = crn_weighted_sum(tape, step, species + lane, species + lane, LANES);
        else {
            const double *in = step->opcode == CRN_SPECIES ? species + a : step->opcode == CRN_TIME ? times : parameters + a;
            EACH_LANE out[lane] = in[lane];
        }
    }
}
