/* Whether two runs gave the same answer. */
#pragma once

#include "base/tensor.h"

/* How far apart rounding can put two right answers. */
typedef enum rounding {
    ROUNDING_ORDER, /* sums were taken in another order */
    ROUNDING_HALF,  /* a GPU may round as half precision does, whatever the type (TF32) */
    ROUNDING_DEEP,  /* the same, grown over many layers; a few near ties may have tipped */
} rounding;

/* Equal in type and shape, and in value but for rounding. Strings must be identical, unless they
 * are JSON texts. */
bool tensors_agree(const tensor *a, const tensor *b, bool as_json, rounding allowed);
