/* The operators' rules, a file for each list. No two of ONNX Runtime's domains give one name to
 * operators that treat rows differently, so a rule goes by the name alone. */
#pragma once

#include "graph/coupling/step.h"

extern const rule elementwise_rules[], indexing_rules[], layer_rules[], product_rules[],
    reduction_rules[], sequence_rules[], shape_rules[], source_rules[];
