/* Rounding to 8 bits. */
#pragma once

#include <math.h>
#include <stdint.h>

#include "base/util.h"

enum { MOST_INT8 = 127, MIDDLE_UINT8 = 128 };

/* The step that takes `peak` to MOST_INT8. Zeros get one that can still be divided by. */
static inline float step_for(float peak) {
    return MAX(peak / MOST_INT8, 1e-20F);
}

/* Without VNNI, x86 adds the products of weights 0 and 1, 2 and 3 and so on in 16 bits, where they
 * saturate. That cannot happen while no pair's levels sum to over 128, so a pair counts towards the
 * peak like one weight. This costs about half as much as the usual cure of keeping to 7 bits. */
static inline float peak_of_pair(float first, float second) {
    return MAX(MAX(fabsf(first), fabsf(second)), fabsf(first + second));
}

/* To the nearest. `steps` must be in range. Unlike lrintf(), this becomes vector code. */
static inline int rounded(float steps) {
    return (int)(steps + copysignf(0.5F, steps));
}

/* The power of the noise that rounding to such steps adds. */
static inline double rounding_noise(double step) {
    return step * step / 12;
}
