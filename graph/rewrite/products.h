/* METHOD_PER_TOKEN, METHOD_BLOCKS and METHOD_PER_ROW: INT8 for matrix products and tables. Each
 * token's scale comes from that token alone, so no row of a batch affects another, and no value is
 * ever clipped. */
#pragma once

#include "graph/rewrite/calibration.h"
#include "graph/rewrite/layers.h"

typedef struct products products;

/* Lasts as long as the draft's memory. */
products *products_begin(const plan *p, draft *d);
/* Takes each node in turn. Yields false for one that it leaves to the caller. */
bool products_rewrite(products *all, const onnx_node *node);

/* It goes by a product's input, watched by column, or by a table's output. */
double product_noise(const plan *p, const layer *l, layer_method method);
