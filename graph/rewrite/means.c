#include "graph/rewrite/means.h"

#include "graph/rewrite/weights.h"

/* `ranks` goes by edge id. It follows what convolutions make, and has 0 for the rest. */
static size_t rank_from(const edges *e, const onnx_node *node, const size_t *ranks) {
    if (node_is(node, "Conv")) {
        const weights *kernel = weights_into(e, node, 1);
        return kernel ? kernel->rank : 0;
    }
    if (node_is(node, "AveragePool BatchNormalization Clip Concat Gelu GlobalAveragePool "
                      "HardSigmoid HardSwish Identity LeakyRelu MaxPool Relu Resize Sigmoid"))
        return ranks[edge_into(e, node, 0)->id];
    size_t most = 0;
    for (size_t i = 0; i < 2 && node_is(node, "Add Div Mul"); i++) {
        const weights *w = weights_into(e, node, i);
        size_t rank = w ? w->rank : ranks[edge_into(e, node, i)->id];
        if (!w && rank == 0) return 0;
        most = MAX(most, rank);
    }
    return most;
}

static bool is_pool(const edges *e, const onnx_node *node, int64_t rank) {
    if (!node_is(node, "ReduceMean") || !node_int(node, "keepdims", 1) || rank < 3) return false;
    size_t count = 0;
    const int64_t *axes = integers_of(e, node, "axes", &count);
    unsigned reduced = 0;
    for (size_t i = 0; i < count; i++) {
        if (axes[i] < -rank || axes[i] >= rank) return false;
        reduced |= 1U << (axes[i] + rank) % rank;
    }
    return reduced == (1U << rank) - 4; /* all but the first two */
}

onnx_model *means_to_pools(workspace *work, const onnx_model *model, error *err) {
    const onnx_graph *g = model->graph;
    edges e;
    if (!edges_index(&e, g, work->memory, err)) return NULL;
    /* The operators after the last convolution tell the model's family. */
    size_t end = g->n_node, *ranks = REGION_NEW(work->memory, size_t, e.count);
    while (end > 0 && !node_is(g->node[end - 1], "Conv"))
        end--;
    draft d = draft_begin(work, model, g);
    for (size_t i = 0; i < g->n_node; i++) {
        onnx_node *node = draft_copy(&d, g->node[i]);
        if (i < end && is_pool(&e, node, (int64_t)ranks[edge_into(&e, node, 0)->id])) {
            node->op_type = "GlobalAveragePool";
            node->n_input = 1;
            node->n_attribute = 0;
        }
        if (*node_output(node, 0)) ranks[edge_from(&e, node)->id] = rank_from(&e, node, ranks);
    }
    return draft_end(&d, err);
}
