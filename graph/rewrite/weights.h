/* Finds the FP32 constant on an edge, however the exporter gave it: as an initializer or a Constant
 * node, raw or typed, and behind operators that only cast or rearrange it. */
#pragma once

#include "graph/rewrite/edges.h"

enum { MOST_WEIGHT_AXES = 8 };

typedef struct weights {
    const float *values;
    int64_t dims[MOST_WEIGHT_AXES];
    size_t rank, count; /* which is at least 1 */
    float peak;         /* the largest magnitude; infinite if there is a NaN */
    bool is_shared;     /* something else reads them too */
} weights;

/* NULL if it is no such constant, or if a request may override it. */
const weights *weights_of(const edges *e, edge *which);

static inline const weights *weights_into(const edges *e, const onnx_node *node, size_t input) {
    return weights_of(e, edge_into(e, node, input));
}

/* The stored tensor that an edge holds or rearranges, of any type; or NULL. It copies nothing. */
const onnx_tensor *weights_source(const edges *e, const edge *which);
/* A matrix with its two axes swapped. */
const weights *weights_transposed(const weights *matrix, region *memory);

/* A node's second input, or the attribute that this was in older opsets. NULL, with `*count` left
 * as it is, unless that is a constant list. */
const int64_t *integers_of(const edges *e, const onnx_node *node, const char *attribute,
                           size_t *count);
