/* An index of the values that a graph's nodes pass to each other: what makes and reads each. It
 * lasts as long as its region, and the graph must not change meanwhile. */
#pragma once

#include "base/error.h"
#include "graph/node.h"
#include "graph/region.h"

typedef struct edge {
    const char *name;
    size_t id;                      /* below the index's count, for arrays of what a pass knows */
    const onnx_node *producer;      /* or NULL */
    const onnx_tensor *initializer; /* or NULL */
    bool is_input;                  /* with an initializer too, a request may override that */
    size_t reads;                   /* being an output, or used in a subgraph, counts */
    const onnx_node *first_reader;  /* NULL for those two */
    const struct weights *weights;  /* remembered by weights_of() */
} edge;

typedef struct edges {
    const onnx_graph *graph;
    region *memory;
    edge *all; /* sorted by name */
    size_t count;
} edges;

/* Fails if a value is made twice, or is read before it is made. */
bool edges_index(edges *out, const onnx_graph *g, region *memory, error *err);

/* Every name that the graph lacks, "" too, has the edge with id 0, which nothing makes or reads. */
edge *edge_named(const edges *e, const char *name);

static inline edge *edge_into(const edges *e, const onnx_node *node, size_t input) {
    return edge_named(e, node_input(node, input));
}

static inline edge *edge_from(const edges *e, const onnx_node *node) {
    return edge_named(e, node_output(node, 0));
}

/* NULL unless it is read once, as a node's input. */
static inline const onnx_node *only_reader(const edge *which) {
    return which->reads == 1 ? which->first_reader : NULL;
}

/* Drops the nodes and initializers that no output needs, and what the graph declares of them. `g`
 * must own those three arrays. */
bool edges_prune(onnx_graph *g, region *memory, error *err);
