/* Loops that are written once, and become vector code when inlined with a constant `width`. */
#ifndef CRN_EACH_LANE_H
#define CRN_EACH_LANE_H

#include <math.h>
#include <stddef.h>
#include <string.h>

#include "kinetics.h"
#include "simd.h"

/* Unrolled in full, the loop would be gone before GCC looks for choices to turn into vector blends. */
#ifdef __clang__
#define EACH_LANE for (int lane = 0; lane < width; lane++)
#else
#define EACH_LANE _Pragma("GCC ivdep") _Pragma("GCC unroll 4") for (int lane = 0; lane < width; lane++)
#endif

/* The place of item i of the current lane. */
#define AT(i) ((ptrdiff_t)(i) * width + lane)

#define AT_EITHER_WIDTH(width, function, ...) \
    ((width) == 1 ? function(1, __VA_ARGS__) : function(CRN_WIDE, __VA_ARGS__))

typedef double crn_per_lane[CRN_WIDE];

/* One instruction each, unlike fmax and fmin. They give b if either is NaN. */
CRN_INLINE double larger(double a, double b) { return a > b ? a : b; }
CRN_INLINE double smaller(double a, double b) { return a < b ? a : b; }

#endif
