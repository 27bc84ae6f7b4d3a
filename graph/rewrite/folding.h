/* Folds batch normalisation, and any other constant factor or offset for each channel, into the
 * convolution before it. Left apart, each would be a step in FP32 between two of lower precision.
 */
#pragma once

#include "graph/rewrite/draft.h"

onnx_model *fold_into_convolutions(workspace *work, const onnx_model *model, error *err);
