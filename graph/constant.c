#include "graph/constant.h"

#include "base/half.h"
#include "graph/node.h"

const onnx_tensor *constant_find(const onnx_graph *g, const char *name) {
    for (size_t i = 0; i < g->n_initializer; i++)
        if (strcmp(g->initializer[i]->name, name) == 0) return g->initializer[i];
    for (size_t i = 0; i < g->n_node; i++) {
        const onnx_node *node = g->node[i];
        if (node->n_output == 1 && node->n_attribute == 1 && strcmp(node->output[0], name) == 0)
            return node_is_among(node, "Constant") ? node->attribute[0]->t : NULL;
    }
    return NULL;
}

float constant_number(const onnx_tensor *t) {
    float single = t->n_float_data == 1 ? t->float_data[0] : 0;
    uint16_t half = t->n_int32_data == 1 ? (uint16_t)t->int32_data[0] : 0;
    if (t->raw_data.len == sizeof single) memcpy(&single, t->raw_data.data, sizeof single);
    if (t->raw_data.len == sizeof half) memcpy(&half, t->raw_data.data, sizeof half);
    return t->data_type == ONNX_FLOAT     ? single
           : t->data_type == ONNX_FLOAT16 ? fp16_to_float(half)
                                          : 0;
}

const int64_t *constant_integers(const onnx_tensor *t, size_t *count) {
    if (!t || t->data_type != ONNX_INT64) return NULL;
    *count = t->has_raw_data ? t->raw_data.len / sizeof(int64_t) : t->n_int64_data;
    return t->has_raw_data ? (const int64_t *)t->raw_data.data : t->int64_data;
}
