/* Finds the inputs in which a missing value, NaN, has no meaning. */
#pragma once

#include "base/pairs.h"
#include "graph/schema.h"

/* Adds as a key each input that affects an output, with nothing on any of its ways that looks for
 * NaN, as an imputer or a boosted tree does; or that has such columns. The value says which, for
 * is_unimputed(). The nodes must be in order. */
void find_unimputed_inputs(const onnx_model *model, pair_list *out);
