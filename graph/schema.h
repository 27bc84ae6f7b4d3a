/* Short names for the structs that protobuf-c makes of onnx.proto. */
#pragma once

#include <onnx.pb-c.h>

#include "base/text.h"

typedef Onnx__Model onnx_model;
typedef Onnx__Opset onnx_opset;
typedef Onnx__Graph onnx_graph;
typedef Onnx__Function onnx_function;
typedef Onnx__Node onnx_node;
typedef Onnx__Attribute onnx_attribute;
typedef Onnx__Tensor onnx_tensor;
typedef Onnx__SparseTensor onnx_sparse_tensor;
typedef Onnx__Entry onnx_entry;
typedef Onnx__ValueInfo onnx_value_info;
typedef Onnx__Shape onnx_shape;
typedef Onnx__Dimension onnx_dimension;

/* Some values of a tensor's data_type. */
enum {
    ONNX_FLOAT = 1,
    ONNX_UINT8 = 2,
    ONNX_INT8 = 3,
    ONNX_INT32 = 6,
    ONNX_INT64 = 7,
    ONNX_BOOL = 9,
    ONNX_FLOAT16 = 10,
    ONNX_BFLOAT16 = 16,
};

static inline bool domain_is_standard(const char *domain) {
    return !*domain || strcmp(domain, "ai.onnx") == 0;
}

/* `types` has blanks between them. */
static inline bool node_is_among(const onnx_node *node, const char *types) {
    for (bytes type; take_word(&types, " ", &type);)
        if (bytes_are(type, node->op_type)) return true;
    return false;
}
