#include "graph/rewrite/layers.h"

#include <math.h>

static bool recognize_convolution(const edges *e, layer *l) {
    const weights *w = l->weights;
    int64_t groups = node_int(l->node, "group", 1);
    if (w->rank < 3 || groups < 1 || w->dims[0] % groups != 0) return false;
    l->inputs = (size_t)(w->dims[1] * groups);
    l->outputs = (size_t)w->dims[0];
    if (!*node_input(l->node, 2)) return true;
    l->bias = weights_into(e, l->node, 2);
    return l->bias && l->bias->count == l->outputs && isfinite(l->bias->peak);
}

static bool recognize_matrix(const edges *e, layer *l) {
    if (l->weights->rank != 2 || node_int(l->node, "transA", 0) || node_int(l->node, "axis", 0))
        return false;
    if (node_int(l->node, "transB", 0)) l->weights = weights_transposed(l->weights, e->memory);
    l->inputs = (size_t)l->weights->dims[0];
    l->outputs = (size_t)l->weights->dims[1];
    return true;
}

bool layer_recognize(const edges *e, const onnx_node *node, layer *out) {
    if (!node_is(node, "Conv ConvTranspose Gather Gemm MatMul") || !node_has_one_output(node))
        return false;
    *out = (layer){node, .kind = node_is(node, "Conv")            ? LAYER_CONVOLUTION
                                 : node_is(node, "ConvTranspose") ? LAYER_TRANSPOSED_CONVOLUTION
                                 : node_is(node, "Gather")        ? LAYER_TABLE
                                                                  : LAYER_PRODUCT};
    size_t weights_at = out->kind == LAYER_TABLE ? 0 : 1;
    const edge *other = edge_into(e, node, 1 - weights_at);
    /* ONNX Runtime works out a node of constants once, as it loads. */
    if (other->id == 0 || weights_source(e, other)) return false;
    out->weights = weights_into(e, node, weights_at);
    if (!out->weights || isinf(out->weights->peak)) return false;
    if (out->kind == LAYER_CONVOLUTION) return recognize_convolution(e, out);
    return out->kind == LAYER_TRANSPOSED_CONVOLUTION || recognize_matrix(e, out);
}
