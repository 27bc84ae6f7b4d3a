#include "engine/values.h"

#include <stdlib.h>

static const ONNXTensorElementDataType onnx_types[TYPE_COUNT] = {
    [TYPE_BOOL] = ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL,
    [TYPE_UINT8] = ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8,
    [TYPE_UINT16] = ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16,
    [TYPE_UINT32] = ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32,
    [TYPE_UINT64] = ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64,
    [TYPE_INT8] = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8,
    [TYPE_INT16] = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16,
    [TYPE_INT32] = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32,
    [TYPE_INT64] = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64,
    [TYPE_FP16] = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16,
    [TYPE_BF16] = ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16,
    [TYPE_FP32] = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
    [TYPE_FP64] = ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE,
    [TYPE_BYTES] = ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING,
};

bool datatype_from_onnx(ONNXTensorElementDataType element, datatype *out, error *err) {
    for (*out = 0; *out < TYPE_COUNT; ++*out)
        if (onnx_types[*out] == element) return true;
    return error_set(err, ERR_INVALID,
                     "its elements are of ONNX type %d (complex, 8-bit float or packed), for which "
                     "the protocol has no datatype; add a Cast to the model",
                     element);
}

bool check_rank(size_t rank, error *err) {
    return rank <= MAX_RANK ||
           error_set(err, ERR_INVALID, "it has %zu dimensions; the limit is %d", rank, MAX_RANK);
}

bool value_wrap(const runtime *rt, const tensor *t, OrtValue **out, error *err) {
    return ort_ok(ort->CreateTensorWithDataAsOrtValue(rt->cpu_memory, (void *)t->data, t->size,
                                                      t->shape.dims, t->shape.rank,
                                                      onnx_types[t->type], out),
                  err);
}

bool value_create(OrtAllocator *allocator, const tensor *form, OrtValue **out, error *err) {
    return ort_ok(ort->CreateTensorAsOrtValue(allocator, form->shape.dims, form->shape.rank,
                                              onnx_types[form->type], out),
                  err);
}

static bool read_strings(const OrtValue *value, size_t count, buffer *out, error *err) {
    for (size_t i = 0; i < count; i++) {
        size_t size, opened = tensor_open_string(out);
        if (!ort_ok(ort->GetStringTensorElementLength(value, i, &size), err) ||
            !ort_ok(ort->GetStringTensorElement(value, size, i, buffer_reserve(out, size)), err))
            return false;
        out->size += size;
        tensor_close_string(out, opened);
    }
    return true;
}

bool value_form(const OrtValue *value, tensor *out, error *err) {
    ONNXTensorElementDataType element;
    const int64_t *dims;
    size_t rank;
    if (!ort_ok(ort->GetTensorElementTypeAndShapeDataReference(value, &element, &dims, &rank),
                err) ||
        !check_rank(rank, err) || !datatype_from_onnx(element, &out->type, err))
        return false;
    for (out->shape.rank = 0; out->shape.rank < rank; out->shape.rank++)
        out->shape.dims[out->shape.rank] = dims[out->shape.rank];
    return true;
}

bool value_view_tensor(const OrtValue *value, buffer *scratch, tensor *out, error *err) {
    if (!value_form(value, out, err)) return false;
    if (out->type == TYPE_BYTES) {
        if (!read_strings(value, tensor_count(out), scratch, err)) return false;
        out->data = buffer_view(scratch).data;
        out->size = scratch->size;
        return true;
    }
    out->size = tensor_count(out) * datatype_width(out->type);
    return ort_ok(ort->GetTensorData(value, &out->data), err);
}
