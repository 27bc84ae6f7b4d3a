/* What is asked of a node. A file can give any node any inputs and attributes. */
#pragma once

#include "base/text.h"
#include "graph/schema.h"

/* `types` has blanks between them. */
static inline bool node_is_among(const onnx_node *node, const char *types) {
    for (bytes type; take_word(&types, " ", &type);)
        if (bytes_are(type, node->op_type)) return true;
    return false;
}

/* Whether it is one of ONNX's own operators of these types. */
static inline bool node_is(const onnx_node *node, const char *types) {
    return node && domain_is_standard(node->domain) && node_is_among(node, types);
}

/* Both yield "" for one that is left out. */
static inline const char *node_input(const onnx_node *node, size_t i) {
    return i < node->n_input ? node->input[i] : "";
}

static inline const char *node_output(const onnx_node *node, size_t i) {
    return i < node->n_output ? node->output[i] : "";
}

static inline bool node_has_one_output(const onnx_node *node) {
    for (size_t i = 1; i < node->n_output; i++)
        if (*node->output[i]) return false;
    return *node_output(node, 0);
}

/* For messages. */
static inline const char *node_label(const onnx_node *node) {
    return *node->name ? node->name : node_output(node, 0);
}

/* Both yield NULL if there is none of that name. */
static inline const onnx_attribute *attribute_among(onnx_attribute *const *all, size_t count,
                                                    const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(all[i]->name, name) == 0) return all[i];
    return NULL;
}

static inline const onnx_attribute *node_attribute(const onnx_node *node, const char *name) {
    return attribute_among(node->attribute, node->n_attribute, name);
}

static inline int64_t node_int(const onnx_node *node, const char *name, int64_t fallback) {
    const onnx_attribute *a = node_attribute(node, name);
    return a ? a->i : fallback;
}

static inline float node_float(const onnx_node *node, const char *name, float fallback) {
    const onnx_attribute *a = node_attribute(node, name);
    return a ? a->f : fallback;
}

static inline bool node_says(const onnx_node *node, const char *name, const char *text) {
    const onnx_attribute *a = node_attribute(node, name);
    return a && bytes_are((bytes){(const char *)a->s.data, a->s.len}, text);
}
