#include "graph/rewrite/folding.h"

#include <math.h>

#include "graph/rewrite/layers.h"

/* What the nodes after a convolution do to one of its channels. */
typedef struct affine {
    double factor, offset;
} affine;

static bool absorb_normalization(const edges *e, const onnx_node *node, affine *all, size_t count) {
    enum { SCALE = 1, BIAS, MEAN, VARIANCE, END };
    const float *in[END];
    if (node_int(node, "training_mode", 0) || !node_int(node, "spatial", 1)) return false;
    for (size_t i = SCALE; i < END; i++) {
        const weights *w = weights_into(e, node, i);
        if (!w || w->count != count) return false;
        in[i] = w->values;
    }
    double epsilon = node_float(node, "epsilon", 1e-5F);
    for (size_t c = 0; c < count; c++) {
        double factor = in[SCALE][c] / sqrt(in[VARIANCE][c] + epsilon);
        all[c].factor *= factor;
        all[c].offset = (all[c].offset - in[MEAN][c]) * factor + in[BIAS][c];
    }
    return true;
}

/* Broadcasting counts axes from the last, so a plain list would go along the width. */
static bool goes_by_channel(const weights *w, const weights *kernel) {
    if (w->rank > kernel->rank) return false;
    return w->count == 1 || (w->rank + 1 >= kernel->rank && w->count == (size_t)kernel->dims[0] &&
                             w->dims[w->rank + 1 - kernel->rank] == kernel->dims[0]);
}

static bool absorb(const edges *e, const edge *result, const weights *kernel, affine *all) {
    const onnx_node *node = only_reader(result);
    size_t count = (size_t)kernel->dims[0];
    if (!node_is(node, "Add BatchNormalization Mul") || !node_has_one_output(node)) return false;
    bool comes_first = edge_into(e, node, 0) == result, adds = node_is(node, "Add");
    if (node_is(node, "BatchNormalization"))
        return comes_first && absorb_normalization(e, node, all, count);
    const weights *w = weights_into(e, node, comes_first ? 1 : 0);
    if (!w || !goes_by_channel(w, kernel) || isinf(w->peak)) return false;
    for (size_t c = 0; c < count; c++) {
        double number = w->values[c % w->count];
        all[c] = adds ? (affine){all[c].factor, all[c].offset + number}
                      : (affine){all[c].factor * number, all[c].offset * number};
    }
    return true;
}

static void set_weights(draft *d, onnx_node *node, const weights *kernel, const affine *all) {
    size_t count = (size_t)kernel->dims[0], each = kernel->count / count;
    float *values = REGION_NEW(d->memory, float, kernel->count);
    float *bias = REGION_NEW(d->memory, float, count);
    for (size_t c = 0; c < count; c++) {
        for (size_t i = c * each; i < (c + 1) * each; i++)
            values[i] = (float)(kernel->values[i] * all[c].factor);
        bias[c] = (float)all[c].offset;
    }
    draft_set_input(d, node, 1,
                    draft_tensor(d, ONNX_FLOAT, kernel->dims, kernel->rank, values,
                                 kernel->count * sizeof *values));
    draft_set_input(d, node, 2, draft_floats(d, bias, count));
}

static void fold(draft *d, const edges *e, const layer *l, bool *is_absorbed) {
    affine *all = REGION_NEW(d->memory, affine, l->outputs);
    for (size_t c = 0; c < l->outputs; c++)
        all[c] = (affine){1, l->bias ? l->bias->values[c] : 0};
    const edge *result = edge_from(e, l->node);
    while (absorb(e, result, l->weights, all)) {
        result = edge_from(e, only_reader(result));
        is_absorbed[result->id] = true;
    }
    onnx_node *node = draft_copy(d, l->node);
    node->output[0] = (char *)result->name;
    if (result->producer != l->node) set_weights(d, node, l->weights, all);
}

onnx_model *fold_into_convolutions(workspace *work, const onnx_model *model, error *err) {
    edges e;
    if (!edges_index(&e, model->graph, work->memory, err)) return NULL;
    bool *is_absorbed = REGION_NEW(work->memory, bool, e.count);
    draft d = draft_begin(work, model, model->graph);
    for (size_t i = 0; i < model->graph->n_node; i++) {
        const onnx_node *node = model->graph->node[i];
        layer l;
        if (node_is(node, "Conv") && layer_recognize(&e, node, &l))
            fold(&d, &e, &l, is_absorbed);
        else if (!is_absorbed[edge_from(&e, node)->id])
            draft_keep(&d, node);
    }
    return draft_end(&d, err);
}
