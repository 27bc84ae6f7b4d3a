/* Short names for the structs that protobuf-c makes of onnx.proto. */
#pragma once

#include <onnx.pb-c.h>
#include <string.h>

#include "base/util.h"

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

/* The version of ONNX's own operators. Of several, ONNX Runtime takes the last. */
static inline int64_t standard_opset(onnx_opset *const *imports, size_t count, int64_t fallback) {
    while (count-- > 0)
        if (domain_is_standard(imports[count]->domain)) return imports[count]->version;
    return fallback;
}
