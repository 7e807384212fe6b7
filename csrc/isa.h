/* Run-time choice among the copies of a csrc/simd/ function, one for each instruction set. */
#ifndef CRN_ISA_H
#define CRN_ISA_H

enum { CRN_BASELINE, CRN_AVX2, CRN_AVX512 };

/* In csrc/simd/, the name of this copy of a function. */
#define CRN_SIMD(name) CRN_JOIN(name, CRN_ISA)
#define CRN_JOIN(name, isa) CRN_JOIN_EXPANDED(name, isa)
#define CRN_JOIN_EXPANDED(name, isa) name##_##isa

/* Declares the copies of `name`, and `name` itself, which takes the instruction set first and calls
 * that copy. `arguments` repeats the names of the parameters, in brackets. */
#define CRN_DISPATCHED(type, name, arguments, ...)                                                  \
    type name##_baseline(__VA_ARGS__);                                                              \
    type name##_avx2(__VA_ARGS__);                                                                  \
    type name##_avx512(__VA_ARGS__);                                                                \
    static inline type name(int isa, __VA_ARGS__) { return CRN_PICK(name, isa) arguments; }

#ifdef __x86_64__
#define CRN_PICK(name, isa) (isa == CRN_AVX512 ? name##_avx512 : isa == CRN_AVX2 ? name##_avx2 : name##_baseline)

static inline int crn_isa_widest(void)
{
    if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")
          && __builtin_cpu_supports("popcnt")))
        return CRN_BASELINE;
    if (!(__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl")
          && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")))
        return CRN_AVX2;
    return CRN_AVX512;
}
#else
#define CRN_PICK(name, isa) name##_baseline

static inline int crn_isa_widest(void) { return CRN_BASELINE; }
#endif

#endif
