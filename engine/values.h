/* Between inferd's tensors and ONNX Runtime's values. */
#pragma once

#include "base/tensor.h"
#include "providers/runtime.h"

bool datatype_from_onnx(ONNXTensorElementDataType element, datatype *out, error *err);
bool check_rank(size_t rank, error *err);

/* A value over the tensor's own memory, which must outlive it. Not for BYTES. */
bool value_wrap(const runtime *rt, const tensor *t, OrtValue **out, error *err);
/* A value of the tensor's type and shape, with nothing in it yet. */
bool value_create(OrtAllocator *allocator, const tensor *form, OrtValue **out, error *err);
/* Reads only the type and the shape, so the value may be on a device. */
bool value_form(const OrtValue *value, tensor *out, error *err);

/* Numbers stay in the value. Strings are copied to `scratch`, which must be empty. */
bool value_view_tensor(const OrtValue *value, buffer *scratch, tensor *out, error *err);
