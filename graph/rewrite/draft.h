/* A graph that is being written. A pass goes through an old graph's nodes, and keeps, copies or
 * replaces each; it need not drop what it leaves unused. The old graph is shared, never changed.
 *
 * A name of the old graph always stands for the same FP32 value, or as near as the new precision
 * gets. So outputs, subgraphs and declared types need no change. */
#pragma once

#include "graph/rewrite/edges.h"

/* Every new name starts so. */
#define NEW_NAME_PREFIX "inferd."

/* What successive drafts of one model share. */
typedef struct workspace {
    region *memory;
    size_t names_made;
} workspace;

typedef struct draft {
    workspace *work;
    region *memory;
    const onnx_model *old;
    const onnx_graph *old_graph;
    buffer nodes, initializers; /* of pointers */
    void *constants;            /* a tree of the new initializers, by content */
    bool needs_extensions;      /* ONNX Runtime's own operators */
} draft;

/* That of ONNX's own operators, or 0. */
int64_t model_opset(const onnx_model *model);

/* `g` is the model's graph, or one of its subgraphs. */
draft draft_begin(workspace *work, const onnx_model *model, const onnx_graph *g);
/* One of these two must end each draft. The second prunes the graph. */
onnx_graph *draft_end_graph(draft *d);
onnx_model *draft_end(draft *d, error *err);

char *draft_name(draft *d, const char *role);

/* Each yields the name of an initializer. Equal ones are stored once. `data` is borrowed. */
const char *draft_tensor(draft *d, int type, const int64_t *dims, size_t rank, const void *data,
                         size_t size);
const char *draft_floats(draft *d, const float *values, size_t count);
/* These copy their values. */
const char *draft_integers(draft *d, const int64_t *values, size_t count);
const char *draft_float(draft *d, float value);
const char *draft_byte(draft *d, uint8_t value);

/* Each of these adds a node at the end. */
void draft_keep(draft *d, const onnx_node *node);
onnx_node *draft_copy(draft *d, const onnx_node *node);
/* Its one output has a new name. */
onnx_node *draft_node(draft *d, const char *op_type, const char *const *inputs, size_t count);
#define DRAFT_NODE(d, op_type, ...)                                                                \
    draft_node(d, op_type, (const char *[]){__VA_ARGS__},                                          \
               sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *))
#define DRAFT_VALUE(d, op_type, ...) (DRAFT_NODE(d, op_type, __VA_ARGS__)->output[0])
/* With no axes, it reduces all. */
onnx_node *draft_reduce(draft *d, const char *op_type, const char *input, const int64_t *axes,
                        size_t count);
onnx_node *draft_cast(draft *d, const char *input, int type);

/* These change a node that the draft made or copied. */
void draft_set_input(draft *d, onnx_node *node, size_t i, const char *name);
void draft_set_int(draft *d, onnx_node *node, const char *name, int64_t value);
void draft_set_text(draft *d, onnx_node *node, const char *name, const char *text);
void draft_mark_extension(draft *d, onnx_node *node);
/* Yields the attribute that it removes, or NULL. */
const onnx_attribute *draft_take_attribute(onnx_node *node, const char *name);
