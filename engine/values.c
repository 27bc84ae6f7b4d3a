#include "engine/values.h"

#include <stdlib.h>

#include "engine/structured.h"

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

static bool fill_strings(OrtValue *value, const tensor *parts, size_t count, error *err) {
    size_t index = 0;
    for (size_t i = 0; i < count; i++) {
        for (bytes rest = tensor_bytes(&parts[i]), text; tensor_take_string(&rest, &text);) {
            /* The simpler calls take C strings, and would stop at a NUL. */
            char *to;
            if (!ort_ok(ort->GetResizedStringTensorElementBuffer(value, index++, text.size, &to),
                        err))
                return false;
            memcpy(to, text.data, text.size);
        }
    }
    return true;
}

shape stacked_shape(const tensor *parts, size_t count, padding pad) {
    shape whole = parts[0].shape;
    for (size_t i = 1; i < count; i++) {
        whole.dims[0] += parts[i].shape.dims[0];
        if (pad.axis)
            whole.dims[pad.axis] = MAX(whole.dims[pad.axis], parts[i].shape.dims[pad.axis]);
    }
    return whole;
}

bool value_stack(const runtime *rt, const tensor *parts, size_t count, padding pad, OrtValue **out,
                 error *err) {
    datatype type = parts[0].type;
    if (count == 1 && type != TYPE_BYTES) return value_wrap(rt, parts, out, err);

    shape whole = stacked_shape(parts, count, pad);
    if (!ort_ok(ort->CreateTensorAsOrtValue(rt->allocator, whole.dims, whole.rank, onnx_types[type],
                                            out),
                err))
        return false;
    if (type == TYPE_BYTES) return fill_strings(*out, parts, count, err);

    void *to;
    if (!ort_ok(ort->GetTensorMutableData(*out, &to), err)) return false;
    for (size_t i = 0; i < count; i++) {
        if (pad.axis)
            to = tensor_copy_along(&parts[i], pad.axis, whole.dims[pad.axis], &pad.value, to);
        else if (parts[i].size > 0)
            to = mempcpy(to, parts[i].data, parts[i].size);
    }
    return true;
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

static bool view_tensor(const OrtValue *value, buffer *scratch, tensor *out, error *err) {
    ONNXTensorElementDataType element;
    const int64_t *dims;
    size_t rank;
    if (!ort_ok(ort->GetTensorElementTypeAndShapeDataReference(value, &element, &dims, &rank),
                err) ||
        !check_rank(rank, err) || !datatype_from_onnx(element, &out->type, err))
        return false;
    for (out->shape.rank = 0; out->shape.rank < rank; out->shape.rank++)
        out->shape.dims[out->shape.rank] = dims[out->shape.rank];

    if (out->type == TYPE_BYTES) return read_strings(value, tensor_count(out), scratch, err);
    out->size = tensor_count(out) * datatype_width(out->type);
    return ort_ok(ort->GetTensorData(value, &out->data), err);
}

bool value_view(const runtime *rt, const OrtValue *value, buffer *scratch, tensor *out,
                error *err) {
    int present = 0;
    ONNXType kind;
    scratch->size = 0;
    if (value && !ort_ok(ort->HasValue(value, &present), err)) return false;
    /* An optional output that holds nothing is served as an empty list. */
    *out = (tensor){.type = out->type, .shape = {1, {0}}};
    if (!present) return true;

    bool ok = ort_ok(ort->GetValueType(value, &kind), err) &&
              (kind == ONNX_TYPE_TENSOR
                   ? view_tensor(value, scratch, out, err)
                   : structured_to_texts(rt, value, scratch, &out->shape.dims[0], err));
    if (ok && out->type == TYPE_BYTES) {
        out->data = buffer_view(scratch).data;
        out->size = scratch->size;
    }
    return ok;
}
