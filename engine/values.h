/* Between inferd's tensors and ONNX Runtime's values. */
#pragma once

#include "base/tensor.h"
#include "providers/runtime.h"

bool datatype_from_onnx(ONNXTensorElementDataType element, datatype *out, error *err);
bool check_rank(size_t rank, error *err);

/* A value over the tensor's own memory, which must outlive it. Not for BYTES. */
bool value_wrap(const runtime *rt, const tensor *t, OrtValue **out, error *err);

typedef struct padding {
    size_t axis; /* 0 for none */
    uint64_t value;
} padding;

/* The shape that stacking gives. */
shape stacked_shape(const tensor *parts, size_t count, padding pad);

/* Stacks tensors along their first axis; a lone one is only wrapped, if it can be. Release `*out`
 * whether this succeeds or not. */
bool value_stack(const runtime *rt, const tensor *parts, size_t count, padding pad, OrtValue **out,
                 error *err);

/* Sees any output as a tensor. Numbers stay in the value; strings, and the JSON texts of a sequence
 * or a map, are built in `scratch`. Set `out->type` to the declared type first. */
bool value_view(const runtime *rt, const OrtValue *value, buffer *scratch, tensor *out, error *err);
