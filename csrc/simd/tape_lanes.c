#include "tape.h"

#include <string.h>

#include "simd.h"

enum { LANES = CRN_TAPE_LANES };

#define EACH_LANE for (int lane = 0; lane < LANES; lane++)

/* A load that spans two recent stores must wait for them, so rows are always moved in whole vectors. */
#if defined(__AVX512F__)
enum { WIDTH = 8 };
#elif defined(__AVX2__)
enum { WIDTH = 4 };
#else
enum { WIDTH = 2 };
#endif
typedef double reals __attribute__((vector_size(8 * WIDTH), aligned(8), may_alias));
#define EACH_VECTOR CRN_UNROLL for (int v = 0; v < LANES / WIDTH; v++)
#define REALS(row) ((reals *)(row))[v]

static void recollect(crn_recall *recall, int operation, const double *as, const double *bs, double *out)
{
    EACH_LANE {
        uint64_t a, b = 0;
        memcpy(&a, &as[lane], sizeof a);
        if (operation == CRN_OP_pow)
            memcpy(&b, &bs[lane], sizeof b);
        const uint64_t mixed = a + (b >> 1) + operation;
        __typeof__(**recall) *entry = &(*recall)[(mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15u >> (64 - CRN_RECALL_BITS)];
        if (__builtin_expect(entry->a != a || entry->b != b || entry->operation != (uint64_t)operation, 0))
            *entry = (__typeof__(*entry)){a, b, operation, crn_operation_value(operation, as[lane], bs[lane], 0)};
        out[lane] = entry->value;
    }
}

CRN_INLINE void operate(crn_recall *recall, int operation, const double *restrict as, const double *restrict bs,
                        const double *restrict cs, double *restrict out)
{
    if (operation == CRN_OP_pow) {
        /* Lanes nearly always share an exponent, and a small whole one needs no call. */
        int64_t differs = 0;
        EACH_LANE differs |= -(int64_t)(bs[lane] != bs[0]);
        if (!differs && crn_is_small_whole(bs[0])) {
            EACH_VECTOR {
                reals power = 1 - (reals){0}, square = REALS(as);
                for (int bits = (int)bs[0]; bits; bits >>= 1, square *= square)
                    if (bits & 1)
                        power *= square;
                REALS(out) = power;
            }
            return;
        }
    }
    if (recall && (operation == CRN_OP_pow || (operation >= CRN_OP_exp && crn_operation_arities[operation] == 1)))
        return recollect(recall, operation, as, bs, out);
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

void CRN_SIMD(crn_tape_lanes)(const crn_tape *tape, crn_recall *recall, long first, long end, const double *species,
                              const double *parameters, const double *times, double *registers)
{
    for (long i = first; i < end; i++) {
        const crn_instruction *step = &tape->instructions[i];
        const long a = (long)step->a * LANES, b = (long)step->b * LANES, c = (long)step->c * LANES;
        double *out = registers + i * LANES;
        if (step->opcode >= 0)
            operate(recall, step->opcode, registers + a, registers + b, registers + c, out);
        else if (step->opcode == CRN_CONSTANT)
            EACH_LANE out[lane] = tape->constants[step->a];
        else if (step->opcode == CRN_WEIGHTED_SUM)
            EACH_LANE out[lane] = crn_weighted_sum(tape, step, species + lane, species + lane, LANES);
        else {
            const double *in = step->opcode == CRN_SPECIES ? species + a : step->opcode == CRN_TIME ? times : parameters + a;
            EACH_VECTOR REALS(out) = REALS(in);
        }
    }
}
