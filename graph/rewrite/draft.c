#include "graph/rewrite/draft.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#define EXTENSIONS "com.microsoft"
/* Some values of an attribute's type. */
enum { AN_INT = 2, A_STRING = 3, INTS = 7 };
enum { FIRST_OPSET_WITH_AXES_AS_INPUT = 18 };

int64_t model_opset(const onnx_model *model) {
    return standard_opset(model->opset_import, model->n_opset_import, 0);
}

/* A copy of an array of pointers, with room for more. */
static void *copy_pointers(draft *d, const void *old, size_t count, size_t more) {
    void *copy = region_alloc(d->memory, count + more, sizeof(void *));
    return count > 0 ? memcpy(copy, old, count * sizeof(void *)) : copy;
}

#define OWN(d, owner, field, more)                                                                 \
    ((owner)->field = (__typeof__((owner)->field))copy_pointers(d, (const void *)(owner)->field,   \
                                                                (owner)->n_##field, more))

static void push(buffer *pointers, const void *pointer) {
    buffer_append(pointers, (const void *)&pointer, sizeof pointer);
}

draft draft_begin(workspace *work, const onnx_model *model, const onnx_graph *g) {
    draft d = {.work = work, .memory = work->memory, .old = model, .old_graph = g};
    for (size_t i = 0; i < g->n_initializer; i++)
        push(&d.initializers, g->initializer[i]);
    return d;
}

static void leave_to_region(void *memory) {
    (void)memory;
}

onnx_graph *draft_end_graph(draft *d) {
    onnx_graph *g = region_copy(d->memory, d->old_graph, sizeof *g);
    g->node = (onnx_node **)d->nodes.data;
    g->n_node = d->nodes.size / sizeof(void *);
    g->initializer = (onnx_tensor **)d->initializers.data;
    g->n_initializer = d->initializers.size / sizeof(void *);
    OWN(d, g, node, 0);
    OWN(d, g, initializer, 0);
    OWN(d, g, value_info, 0);
    buffer_free(&d->nodes);
    buffer_free(&d->initializers);
    tdestroy(d->constants, leave_to_region);
    return g;
}

static void import_extensions(draft *d, onnx_model *model) {
    for (size_t i = 0; i < model->n_opset_import; i++)
        if (strcmp(model->opset_import[i]->domain, EXTENSIONS) == 0) return;
    onnx_opset opset = ONNX__OPSET__INIT;
    opset.domain = EXTENSIONS;
    opset.has_version = true;
    opset.version = 1;
    OWN(d, model, opset_import, 1);
    model->opset_import[model->n_opset_import++] = region_copy(d->memory, &opset, sizeof opset);
}

onnx_model *draft_end(draft *d, error *err) {
    onnx_model *model = region_copy(d->memory, d->old, sizeof *model);
    model->graph = draft_end_graph(d);
    if (d->needs_extensions) import_extensions(d, model);
    return edges_prune(model->graph, d->memory, err) ? model : NULL;
}

char *draft_name(draft *d, const char *role) {
    char name[64];
    snprintf(name, sizeof name, NEW_NAME_PREFIX "%zu.%.24s", ++d->work->names_made, role);
    return region_copy(d->memory, name, strlen(name) + 1);
}

static int by_content(const void *first, const void *second) {
    const onnx_tensor *a = first, *b = second;
    if (a->data_type != b->data_type) return a->data_type - b->data_type;
    int order = bytes_compare((bytes){(const char *)a->dims, a->n_dims * sizeof *a->dims},
                              (bytes){(const char *)b->dims, b->n_dims * sizeof *b->dims});
    return order ? order
                 : bytes_compare((bytes){(const char *)a->raw_data.data, a->raw_data.len},
                                 (bytes){(const char *)b->raw_data.data, b->raw_data.len});
}

const char *draft_tensor(draft *d, int type, const int64_t *dims, size_t rank, const void *data,
                         size_t size) {
    onnx_tensor *t = REGION_NEW(d->memory, onnx_tensor, 1);
    onnx__tensor__init(t);
    t->has_data_type = t->has_raw_data = true;
    t->data_type = type;
    t->dims = region_copy(d->memory, dims, rank * sizeof *dims);
    t->n_dims = rank;
    t->raw_data = (ProtobufCBinaryData){size, (uint8_t *)data};
    onnx_tensor **place = (onnx_tensor **)tsearch(t, &d->constants, by_content);
    if (!place) abort(); /* out of memory, as for xmalloc() */
    if (*place == t) {
        t->name = draft_name(d, "constant");
        push(&d->initializers, t);
    }
    return (*place)->name;
}

const char *draft_floats(draft *d, const float *values, size_t count) {
    return draft_tensor(d, ONNX_FLOAT, &(int64_t){(int64_t)count}, 1, values,
                        count * sizeof *values);
}

const char *draft_integers(draft *d, const int64_t *values, size_t count) {
    size_t size = count * sizeof *values;
    return draft_tensor(d, ONNX_INT64, &(int64_t){(int64_t)count}, 1,
                        region_copy(d->memory, values, size), size);
}

const char *draft_float(draft *d, float value) {
    return draft_tensor(d, ONNX_FLOAT, NULL, 0, region_copy(d->memory, &value, sizeof value),
                        sizeof value);
}

const char *draft_byte(draft *d, uint8_t value) {
    return draft_tensor(d, ONNX_UINT8, NULL, 0, region_copy(d->memory, &value, 1), 1);
}

void draft_keep(draft *d, const onnx_node *node) {
    push(&d->nodes, node);
}

onnx_node *draft_copy(draft *d, const onnx_node *node) {
    onnx_node *copy = region_copy(d->memory, node, sizeof *node);
    OWN(d, copy, input, 0);
    OWN(d, copy, output, 0);
    OWN(d, copy, attribute, 0);
    draft_keep(d, copy);
    return copy;
}

onnx_node *draft_node(draft *d, const char *op_type, const char *const *inputs, size_t count) {
    onnx_node node = ONNX__NODE__INIT;
    node.op_type = (char *)op_type;
    node.name = draft_name(d, op_type);
    node.input = (char **)inputs;
    node.n_input = count;
    node.output = &node.name;
    node.n_output = 1;
    return draft_copy(d, &node);
}

void draft_set_input(draft *d, onnx_node *node, size_t i, const char *name) {
    if (i >= node->n_input) OWN(d, node, input, i + 1 - node->n_input);
    while (node->n_input <= i)
        node->input[node->n_input++] = "";
    node->input[i] = (char *)name;
}

const onnx_attribute *draft_take_attribute(onnx_node *node, const char *name) {
    const onnx_attribute *taken = node_attribute(node, name);
    size_t kept = 0;
    for (size_t i = 0; i < node->n_attribute; i++)
        if (node->attribute[i] != taken) node->attribute[kept++] = node->attribute[i];
    node->n_attribute = kept;
    return taken;
}

static onnx_attribute *set_attribute(draft *d, onnx_node *node, const char *name, int type) {
    onnx_attribute *a = REGION_NEW(d->memory, onnx_attribute, 1);
    onnx__attribute__init(a);
    a->name = (char *)name;
    a->has_type = true;
    a->type = type;
    draft_take_attribute(node, name);
    OWN(d, node, attribute, 1);
    return node->attribute[node->n_attribute++] = a;
}

void draft_set_int(draft *d, onnx_node *node, const char *name, int64_t value) {
    onnx_attribute *a = set_attribute(d, node, name, AN_INT);
    a->has_i = true;
    a->i = value;
}

void draft_set_text(draft *d, onnx_node *node, const char *name, const char *text) {
    onnx_attribute *a = set_attribute(d, node, name, A_STRING);
    a->has_s = true;
    a->s = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

void draft_mark_extension(draft *d, onnx_node *node) {
    node->domain = EXTENSIONS;
    d->needs_extensions = true;
}

onnx_node *draft_reduce(draft *d, const char *op_type, const char *input, const int64_t *axes,
                        size_t count) {
    onnx_node *node = DRAFT_NODE(d, op_type, input);
    if (count > 0 && model_opset(d->old) >= FIRST_OPSET_WITH_AXES_AS_INPUT) {
        draft_set_input(d, node, 1, draft_integers(d, axes, count));
    } else if (count > 0) {
        onnx_attribute *a = set_attribute(d, node, "axes", INTS);
        a->ints = region_copy(d->memory, axes, count * sizeof *axes);
        a->n_ints = count;
    }
    return node;
}

onnx_node *draft_cast(draft *d, const char *input, int type) {
    onnx_node *node = DRAFT_NODE(d, "Cast", input);
    draft_set_int(d, node, "to", type);
    return node;
}
