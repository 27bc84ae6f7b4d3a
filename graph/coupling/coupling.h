/* Judges from a model's operators whether its rows, the first axis of its inputs, can affect each
 * other. Samples cannot tell: an ArgMax at the end hides nearly all of a small effect.
 *
 * It follows the row axis from node to node (walk.h), by a rule for each operator (rules.h), and
 * works out shapes as products of unknown lengths (term.h). What a node does counts only if it
 * reaches an output. Where the rows cannot be followed, they count as coupled. Any thread. */
#pragma once

#include "graph/schema.h"

/* NULL if the rows are independent. Otherwise a clause such as "its Softmax node 'a' works across
 * the rows", which the caller frees. It quotes the file, so it may hold any bytes. */
char *coupling_find(const onnx_model *model);
