/* Notes which operators a graph has, and which come last before each output. Any thread. */
#pragma once

#include "base/operator_summary.h"
#include "graph/schema.h"

/* `out` starts zeroed. */
void graph_summarize(const onnx_model *model, operator_summary *out);
