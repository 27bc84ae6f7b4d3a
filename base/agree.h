/* Whether two runs gave the same answer. */
#pragma once

#include "base/tensor.h"

/* Equal in type and shape, and in value but for the rounding that a different order of summation
 * brings. Integers and strings must be identical, unless the strings are JSON texts. A GPU may
 * round as half precision does whatever the type (TF32). */
bool tensors_agree(const tensor *a, const tensor *b, bool as_json, bool on_gpu);
