/* ONNX asks that a node come after those whose outputs it uses. ONNX Runtime loads files that do
 * not keep to that, and writes its own .ort files so. */
#pragma once

#include "graph/schema.h"

/* In every graph, subgraph and function. Nodes that form a cycle end up in some order. */
void nodes_put_in_order(onnx_model *model);
