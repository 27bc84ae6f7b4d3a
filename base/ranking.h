/* The highest few of many scores. */
#pragma once

#include "base/tensor.h"

/* Ranks the `count` elements from `first` on, and writes the places among them of the `wanted`
 * highest, best first. Ties go to the earlier, and NaN is lowest. `wanted` is 1 to `count`. */
void rank_highest(const tensor *t, size_t first, size_t count, size_t *out, size_t wanted);
