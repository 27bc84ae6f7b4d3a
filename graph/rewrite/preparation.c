#include "graph/rewrite/preparation.h"

#include <inttypes.h>

#include "graph/onnx.h"
#include "graph/rewrite/folding.h"
#include "graph/rewrite/means.h"
#include "graph/rewrite/model_file.h"
#include "graph/rewrite/opset.h"
#include "graph/rewrite/weights.h"

/* Before the first, every initializer had to be an input too. The second came with opset 13. */
enum { IR_WITH_PLAIN_INITIALIZERS = 4, LEAST_IR = 7 };

static bool is_unquantized(ProtobufCMessage *message, void *err) {
    const onnx_node *node = (const onnx_node *)message;
    if (strstr(node->op_type, "uantize") || strncmp(node->op_type, "QLinear", 7) == 0 ||
        node_is_among(node, "ConvInteger MatMulInteger MatMulIntegerToFloat MatMulNBits "
                            "MatMulBnb4 QAttention QGemm"))
        return error_set(err, ERR_UNSUPPORTED,
                         "it is quantised already (it has a %.50s node); start from the FP32 model",
                         node->op_type);
    return true;
}

static bool is_new_name(const char *name) {
    return bytes_start_with(bytes_of(name), bytes_of(NEW_NAME_PREFIX));
}

/* This also keeps new names from meeting old ones. */
static bool is_original(ProtobufCMessage *message, void *err) {
    const onnx_graph *g = (const onnx_graph *)message;
    bool has_new = false;
    for (size_t i = 0; i < g->n_input; i++)
        has_new |= is_new_name(g->input[i]->name);
    for (size_t i = 0; i < g->n_initializer; i++)
        has_new |= is_new_name(g->initializer[i]->name);
    for (size_t i = 0; i < g->n_sparse_initializer; i++)
        has_new |=
            g->sparse_initializer[i]->values && is_new_name(g->sparse_initializer[i]->values->name);
    for (size_t i = 0; i < g->n_node; i++)
        for (size_t k = 0; k < g->node[i]->n_output; k++)
            has_new |= is_new_name(g->node[i]->output[k]);
    return !has_new || error_set(err, ERR_UNSUPPORTED,
                                 "inferd has optimised it already; start from the FP32 model");
}

static bool check_kind(onnx_model *model, error *err) {
    int64_t opset = model_opset(model);
    if (opset > 0 && opset < OLDEST_OPSET)
        return error_set(err, ERR_UNSUPPORTED,
                         "its opset %" PRId64 " is too old; export it with opset %d or later",
                         opset, PER_CHANNEL_OPSET);
    return onnx_visit(&model->base, &onnx__node__descriptor, is_unquantized, err) &&
           onnx_visit(&model->base, &onnx__graph__descriptor, is_original, err);
}

/* Old exporters list every weight among the inputs. A default that the author chose to offer is
 * told apart by being one of few, and by not being a layer's weights. */
static size_t fix_weights(onnx_model *model, const edges *e) {
    onnx_graph *g = model->graph;
    bool *is_weight = REGION_NEW(e->memory, bool, e->count), lists_all = true;
    for (size_t i = 0; i < g->n_initializer; i++)
        lists_all &= edge_named(e, g->initializer[i]->name)->is_input;
    for (size_t i = 0; i < g->n_node; i++)
        for (size_t k = 1; k <= 2 && node_is(g->node[i], "Conv ConvTranspose Gemm MatMul"); k++)
            is_weight[edge_into(e, g->node[i], k)->id] = true;
    lists_all |= model->ir_version < IR_WITH_PLAIN_INITIALIZERS;

    size_t count = g->n_input;
    g->n_input = 0;
    for (size_t i = 0; i < count; i++) {
        edge *in = edge_named(e, g->input[i]->name);
        in->is_input = !in->initializer || !(lists_all || is_weight[in->id]);
        if (in->is_input) g->input[g->n_input++] = g->input[i];
    }
    return count - g->n_input;
}

/* Each node that reads shared weights may get a copy of its own. */
static bool check_size(const edges *e, error *err) {
    size_t size = 0;
    for (size_t i = 0; i < e->graph->n_node; i++)
        for (size_t k = 0; k < e->graph->node[i]->n_input; k++) {
            const onnx_tensor *t = weights_source(e, edge_into(e, e->graph->node[i], k));
            if (t) size += t->raw_data.len + t->n_float_data * sizeof(float);
        }
    return size <= MOST_WEIGHT_BYTES ||
           error_set(err, ERR_TOO_LARGE, "its nodes read over %zu GiB of weights between them",
                     MOST_WEIGHT_BYTES / GIB);
}

onnx_model *prepare_model(workspace *work, const char *path, precision to, buffer *notes,
                          error *err) {
    onnx_model *model = model_file_read(path, work->memory, err);
    edges e;
    if (!model || !check_kind(model, err) || !edges_index(&e, model->graph, work->memory, err))
        return NULL;
    size_t fixed = fix_weights(model, &e);
    if (!check_size(&e, err)) return NULL;
    if (fixed > 0 && model->ir_version >= IR_WITH_PLAIN_INITIALIZERS)
        buffer_printf(notes,
                      "A request can no longer override the %zu weight%s that the model "
                      "listed among its inputs.\n",
                      fixed, plural(fixed));
    model->has_ir_version = true;
    model->ir_version = MAX(model->ir_version, LEAST_IR);

    int64_t opset = model_opset(model);
    if (to == PRECISION_INT8 && opset > 0 && opset < PER_CHANNEL_OPSET) {
        buffer_printf(notes, "The opset is raised from %" PRId64 " to %d.\n", opset,
                      PER_CHANNEL_OPSET);
        model = opset_raise(work, model, err);
    }
    if (model) model = means_to_pools(work, model, err);
    return model ? fold_into_convolutions(work, model, err) : NULL;
}
