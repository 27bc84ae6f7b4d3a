/* Turns a ReduceMean over a feature map, as in squeeze-and-excitation, into the GlobalAveragePool
 * that it is. That has an integer kernel, and sums in one order whatever the batch: ReduceMean does
 * not, and the rounding after it would make much of the difference. */
#pragma once

#include "graph/rewrite/draft.h"

onnx_model *means_to_pools(workspace *work, const onnx_model *model, error *err);
