/* Finds the inputs in which a missing value, NaN, has no meaning. */
#pragma once

#include "base/operator_summary.h"
#include "graph/schema.h"

/* Adds each input that affects an output, with nothing on any of its ways that looks for NaN, as an
 * imputer or a boosted tree does; or that has such columns. The nodes must be in order. */
void find_unimputed_inputs(const onnx_model *model, operator_summary *out);
