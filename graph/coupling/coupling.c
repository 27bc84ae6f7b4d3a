#include "graph/coupling/coupling.h"

#include "graph/coupling/step.h"
#include "graph/coupling/walk.h"
#include "graph/node.h"

static const onnx_shape *declared_shape(const onnx_value_info *info) {
    return info->type && info->type->tensor_type ? info->type->tensor_type->shape : NULL;
}

/* Axes of one name have one length. `lengths` holds each as the first axis of a value. */
static bool name_length(walk *w, scope *lengths, const char *name, term *length) {
    const value *seen = scope_find(lengths, name);
    if (seen) *length = seen->dims[0];
    return seen || walk_define(w, lengths, name, &(value){.dims = {*length}});
}

/* A request that gives an optional input runs alone, so in a batch it is absent. */
static value shapeless_input(const onnx_value_info *info) {
    return info->type && info->type->optional_type
               ? (value){.is_empty = true}
               : value_mixed(NULL, "has an input whose axes are not known");
}

static bool define_input(walk *w, scope *names, scope *lengths, const onnx_value_info *info) {
    const onnx_shape *declared = declared_shape(info);
    if (!declared || declared->n_dim == 0 || declared->n_dim > MOST_AXES) {
        value v = shapeless_input(info);
        return walk_define(w, names, info->name, &v);
    }
    value v = value_of_rank((int)declared->n_dim);
    v.spread = BY_ROW;
    v.from_inputs = true;
    v.dims[0] = term_rows();
    v.laps = term_of(1);
    for (size_t axis = 1; axis < declared->n_dim; axis++) {
        const onnx_dimension *d = declared->dim[axis];
        if (d->dim_value > 0)
            v.dims[axis] = term_of(d->dim_value);
        else if (*d->dim_param && !name_length(w, lengths, d->dim_param, &v.dims[axis]))
            return false;
    }
    return walk_define(w, names, info->name, &v);
}

/* An input that is an initializer too is a weight: a request that overrides it runs alone. */
static bool define_inputs(walk *w, const onnx_graph *g, scope *names) {
    scope lengths = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < g->n_input; i++)
        ok = scope_find(names, g->input[i]->name) || define_input(w, names, &lengths, g->input[i]);
    /* This is where an .ort file has its inputs' types. */
    for (size_t i = 0; ok && i < g->n_value_info; i++) {
        const value *v = scope_find(names, g->value_info[i]->name);
        if (v && v->spread == MIXED) ok = define_input(w, names, &lengths, g->value_info[i]);
    }
    scope_free(&lengths);
    return ok;
}

static char *blame(const onnx_node *node, const char *how) {
    if (!node) return xasprintf("its graph %s", how);
    return xasprintf("its %.50s node '%.100s' %s", node->op_type, node_label(node), how);
}

/* A batch's outputs are shared out along their first axis. */
static char *judge_output(const value *v) {
    if (!v) return blame(NULL, "has an output that nothing makes");
    if (v->spread == MIXED) return blame(v->cause, v->how);
    if (v->caveat != NO_CAVEAT) return blame(v->cause, caveat_text(v->caveat));
    if (v->is_sequence || value_row_axis(v) != 0 || !term_is(v->laps, 1))
        return blame(v->cause, "gives an output that does not go by the rows");
    return NULL;
}

static char *judge_walk(walk *w) {
    const onnx_graph *g = w->model->graph;
    scope names = {0};
    char *reason = NULL;
    if (!walk_initializers(w, g, &names) || !define_inputs(w, g, &names) ||
        !walk_main_graph(w, &names))
        reason = blame(NULL, "is too large to check whether rows affect each other");
    for (size_t i = 0; !reason && i < g->n_output; i++)
        reason = judge_output(scope_find(&names, g->output[i]->name));
    scope_free(&names);
    return reason;
}

char *coupling_find(const onnx_model *model) {
    walk w = walk_first(model);
    char *reason = judge_walk(&w);
    while (!reason && walk_next(&w))
        reason = judge_walk(&w);
    return reason;
}
