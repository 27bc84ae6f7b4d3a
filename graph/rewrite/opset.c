#include "graph/rewrite/opset.h"

#include <inttypes.h>

#include "graph/rewrite/weights.h"

typedef struct raising {
    workspace *work;
    const onnx_model *model;
    int64_t from;
    edges edges; /* of the main graph */
    error *err;
} raising;

/* These lists of integers became inputs. */
static const struct moved_list {
    const char *op_types, *attribute;
    size_t input;
} moved_lists[] = {
    {"Slice", "starts", 1}, {"Slice", "ends", 2},  {"Slice", "axes", 3},
    {"Pad", "pads", 1},     {"Split", "split", 1}, {"ReduceSum Squeeze Unsqueeze", "axes", 1},
};

static void move_lists(draft *d, onnx_node *node) {
    for (const struct moved_list *m = moved_lists; m < moved_lists + COUNT_OF(moved_lists); m++) {
        if (!node_is(node, m->op_types)) continue;
        const onnx_attribute *a = draft_take_attribute(node, m->attribute);
        if (a && a->n_ints > 0)
            draft_set_input(d, node, m->input, draft_integers(d, a->ints, a->n_ints));
    }
}

/* It is taken to be FP32, as the model's weights are. */
static void move_number(draft *d, onnx_node *node, const char *attribute, size_t input) {
    const onnx_attribute *a = draft_take_attribute(node, attribute);
    if (a) draft_set_input(d, node, input, draft_float(d, a->f));
}

/* It took all the axes from `axis` on for one. */
static void raise_softmax(draft *d, const onnx_node *old) {
    onnx_node *rows = DRAFT_NODE(d, "Flatten", node_input(old, 0));
    draft_set_int(d, rows, "axis", node_int(old, "axis", 1));
    onnx_node *node = draft_copy(d, old);
    draft_set_input(d, node, 0, rows->output[0]);
    draft_set_int(d, node, "axis", -1);
    node->output[0] = draft_name(d, "rows");
    const char *shape = DRAFT_VALUE(d, "Shape", node_input(old, 0));
    DRAFT_NODE(d, "Reshape", node->output[0], shape)->output[0] = old->output[0];
}

/* ONNX Runtime's first Resize rounds down along an axis that grows, and up along one that shrinks.
 * NULL if no one mode does the same. */
static const char *rounding_of(raising *r, const onnx_node *node) {
    if (node_is(node, "Upsample") || node_says(node, "mode", "linear")) return "floor";
    const weights *scales = weights_into(&r->edges, node, 1);
    if (!scales) return NULL;
    if (scales->peak <= 1) return "ceil";
    for (size_t i = 0; i < scales->count; i++)
        if (scales->values[i] < 1) return NULL;
    return "floor";
}

static bool raise_resize(raising *r, draft *d, onnx_node *node) {
    const char *rounding = rounding_of(r, node);
    if (!rounding) return false;
    const onnx_attribute *a = draft_take_attribute(node, "scales");
    draft_set_input(d, node, 2, a ? draft_floats(d, a->floats, a->n_floats) : node_input(node, 1));
    draft_set_input(d, node, 1, "");
    draft_set_text(d, node, "coordinate_transformation_mode", "asymmetric");
    draft_set_text(d, node, "nearest_mode", rounding);
    node->op_type = "Resize";
    return true;
}

static bool has_no_successor(const raising *r, const onnx_node *node) {
    if (node_is(node, "BatchNormalization")) return !node_int(node, "spatial", 1);
    if (node_is(node, "Scan MeanVarianceNormalization")) return r->from < 9;
    /* Its mask was of the input's type. */
    if (node_is(node, "Dropout"))
        return r->from < 10 && edge_named(&r->edges, node_output(node, 1))->reads > 0;
    return node_says(node, "coordinate_transformation_mode", "tf_half_pixel_for_nn") ||
           node_is(node, "Affine ConstantFill Crop DynamicSlice GivenTensorFill GRUUnit "
                         "ImageScaler ParametricSoftplus Scale ScaledTanh");
}

static bool raise_operator(raising *r, draft *d, onnx_node *node) {
    if (has_no_successor(r, node)) return false;
    move_lists(d, node);
    if (node_is(node, "Upsample") || (node_is(node, "Resize") && r->from < 11))
        return raise_resize(r, d, node);
    if (node_is(node, "Clip")) {
        move_number(d, node, "min", 1);
        move_number(d, node, "max", 2);
    } else if (node_is(node, "Pad")) {
        /* Zero is the default, and suits any type. */
        if (node_float(node, "value", 0) == 0) draft_take_attribute(node, "value");
        move_number(d, node, "value", 2);
    } else if (node_is(node, "TopK") && r->from < 10) {
        draft_set_input(d, node, 1, draft_integers(d, &(int64_t){node_int(node, "k", 0)}, 1));
        draft_take_attribute(node, "k");
    } else if (node_is(node, "Dropout") && r->from < 12) {
        draft_take_attribute(node, "ratio");
        if (r->from < 10) node->n_output = MIN(node->n_output, 1);
    } else if (node_is(node, "BatchNormalization")) {
        draft_take_attribute(node, "spatial");
    } else if (node_is(node, "Scatter")) {
        node->op_type = "ScatterElements";
    }
    return true;
}

static bool raise_nodes(raising *r, draft *d);

static bool raise_subgraphs(raising *r, onnx_node *node) {
    for (size_t i = 0; i < node->n_attribute; i++) {
        if (!node->attribute[i]->g) continue;
        onnx_attribute *a = region_copy(r->work->memory, node->attribute[i], sizeof *a);
        draft d = draft_begin(r->work, r->model, a->g);
        bool ok = raise_nodes(r, &d);
        a->g = draft_end_graph(&d);
        node->attribute[i] = a;
        if (!ok) return false;
    }
    return true;
}

static bool raise_nodes(raising *r, draft *d) {
    for (size_t i = 0; i < d->old_graph->n_node; i++) {
        const onnx_node *old = d->old_graph->node[i];
        if (node_is(old, "Hardmax LogSoftmax Softmax") && node_has_one_output(old) &&
            node_int(old, "axis", 1) != -1) {
            raise_softmax(d, old);
            continue;
        }
        onnx_node *node = draft_copy(d, old);
        if (!raise_operator(r, d, node))
            return error_set(r->err, ERR_UNSUPPORTED,
                             "its %.50s node '%.100s' cannot be raised from opset %" PRId64
                             " to the %d that INT8 needs; export the model with a later opset",
                             old->op_type, node_label(old), r->from, PER_CHANNEL_OPSET);
        if (!raise_subgraphs(r, node)) return false;
    }
    return true;
}

onnx_model *opset_raise(workspace *work, const onnx_model *model, error *err) {
    raising r = {work, model, model_opset(model), .err = err};
    if (model->n_functions > 0) {
        error_format(err, ERR_UNSUPPORTED,
                     "its functions cannot be raised from opset %" PRId64
                     " to the %d that INT8 needs; export the model with a later opset",
                     r.from, PER_CHANNEL_OPSET);
        return NULL;
    }
    if (!edges_index(&r.edges, model->graph, work->memory, err)) return NULL;
    draft d = draft_begin(work, model, model->graph);
    if (!raise_nodes(&r, &d)) {
        draft_end_graph(&d);
        return NULL;
    }
    onnx_model *raised = draft_end(&d, err);
    if (!raised) return NULL;
    raised->opset_import = REGION_NEW(work->memory, onnx_opset *, model->n_opset_import);
    for (size_t i = 0; i < model->n_opset_import; i++) {
        onnx_opset *opset = region_copy(work->memory, model->opset_import[i], sizeof *opset);
        if (domain_is_standard(opset->domain)) opset->version = PER_CHANNEL_OPSET;
        raised->opset_import[i] = opset;
    }
    return raised;
}
