/* The nodes that have FP32 weights to rewrite. Their shapes are checked here, once. */
#pragma once

#include "graph/rewrite/method.h"
#include "graph/rewrite/weights.h"

typedef enum layer_kind {
    LAYER_CONVOLUTION, /* [outputs, inputs / groups, taps...] */
    LAYER_TRANSPOSED_CONVOLUTION,
    LAYER_PRODUCT, /* [inputs, outputs], also where the file has them transposed */
    LAYER_TABLE,   /* [rows, outputs] */
} layer_kind;

typedef struct layer {
    const onnx_node *node; /* which has one output */
    layer_kind kind;
    const weights *weights; /* all finite */
    const weights *bias;    /* a convolution's, one for each output; or NULL */
    size_t inputs, outputs; /* channels or columns */
    layer_method method;    /* for the copy that is being written */
} layer;

bool layer_recognize(const edges *e, const onnx_node *node, layer *out);

/* A graph, with a method for each of its layers. */
typedef struct plan {
    edges edges;
    layer **layers; /* by the id of the edge that each makes, and NULL for other edges */
    struct calibration *calibration;
} plan;

/* NULL unless the node is a layer that is to be rewritten. */
static inline const layer *plan_layer(const plan *p, const onnx_node *node) {
    const layer *l = p->layers[edge_from(&p->edges, node)->id];
    return l && l->method != METHOD_FLOAT ? l : NULL;
}
