#include "base/tensor.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/half.h"

static const struct {
    const char *name;
    size_t width;
} datatypes[TYPE_COUNT] = {
    [TYPE_BOOL] = {"BOOL", 1},     [TYPE_UINT8] = {"UINT8", 1},   [TYPE_UINT16] = {"UINT16", 2},
    [TYPE_UINT32] = {"UINT32", 4}, [TYPE_UINT64] = {"UINT64", 8}, [TYPE_INT8] = {"INT8", 1},
    [TYPE_INT16] = {"INT16", 2},   [TYPE_INT32] = {"INT32", 4},   [TYPE_INT64] = {"INT64", 8},
    [TYPE_FP16] = {"FP16", 2},     [TYPE_BF16] = {"BF16", 2},     [TYPE_FP32] = {"FP32", 4},
    [TYPE_FP64] = {"FP64", 8},     [TYPE_BYTES] = {"BYTES", 0},
};

const char *datatype_name(datatype type) {
    return datatypes[type].name;
}

bool datatype_find(bytes name, datatype *out) {
    for (datatype type = 0; type < TYPE_COUNT; type++) {
        if (!bytes_are(name, datatypes[type].name)) continue;
        *out = type;
        return true;
    }
    return false;
}

size_t datatype_width(datatype type) {
    return datatypes[type].width;
}

bool shape_count(const shape *s, size_t *out) {
    /* A zero must not hide an overflow: strides are still products of the other dimensions. */
    int64_t product = 1;
    bool empty = false;
    for (size_t axis = 0; axis < s->rank; axis++) {
        int64_t dim = s->dims[axis];
        if (dim < 0 || __builtin_mul_overflow(product, MAX(dim, 1), &product)) return false;
        empty |= dim == 0;
    }
    *out = empty ? 0 : (size_t)product;
    return product <= INT64_MAX / 64;
}

bool shape_equal(const shape *a, const shape *b, size_t first_axis) {
    if (a->rank != b->rank) return false;
    for (size_t axis = first_axis; axis < a->rank; axis++)
        if (a->dims[axis] != b->dims[axis]) return false;
    return true;
}

void shape_convert(shape *s, const shape *from, const shape *to) {
    shape out = *to;
    for (size_t axis = 0, source = 0; axis < to->rank; axis++) {
        if (to->dims[axis] != DYNAMIC) continue;
        while (from->dims[source] != DYNAMIC)
            source++;
        out.dims[axis] = s->dims[source++];
    }
    *s = out;
}

shape_string shape_text(const shape *s) {
    shape_string out = {"["};
    char *at = out.text + 1, *end = out.text + sizeof out.text;
    for (size_t axis = 0; axis < s->rank; axis++)
        at += snprintf(at, (size_t)(end - at), "%s%" PRId64, axis ? "," : "", s->dims[axis]);
    *at = ']';
    return out;
}

/* Cuts `count` elements off `rest`. */
static bool skip_elements(datatype type, bytes *rest, size_t count) {
    if (type != TYPE_BYTES) {
        size_t size = count * datatype_width(type);
        if (size > rest->size) return false;
        *rest = bytes_after(*rest, size);
        return true;
    }
    for (bytes element; count > 0; count--)
        if (!tensor_take_string(rest, &element)) return false;
    return true;
}

bool tensor_is_whole(const tensor *t) {
    size_t count;
    if (!shape_count(&t->shape, &count)) return false;
    if (t->type != TYPE_BYTES) return t->size == count * datatype_width(t->type);
    bytes rest = tensor_bytes(t);
    return skip_elements(t->type, &rest, count) && rest.size == 0;
}

size_t tensor_count(const tensor *t) {
    size_t count = 0;
    shape_count(&t->shape, &count);
    return count;
}

uint64_t tensor_bits(const tensor *t, size_t index) {
    switch (t->type) {
        case TYPE_BOOL:
        case TYPE_UINT8: return ((const uint8_t *)t->data)[index];
        case TYPE_UINT16:
        case TYPE_FP16:
        case TYPE_BF16: return ((const uint16_t *)t->data)[index];
        case TYPE_UINT32:
        case TYPE_FP32: return ((const uint32_t *)t->data)[index];
        case TYPE_INT8: return (uint64_t)((const int8_t *)t->data)[index];
        case TYPE_INT16: return (uint64_t)((const int16_t *)t->data)[index];
        case TYPE_INT32: return (uint64_t)((const int32_t *)t->data)[index];
        default: return ((const uint64_t *)t->data)[index];
    }
}

double tensor_number(const tensor *t, size_t index) {
    if (t->type == TYPE_FP64) return ((const double *)t->data)[index];
    uint64_t bits = tensor_bits(t, index);
    switch (t->type) {
        case TYPE_FP16: return fp16_to_float((uint16_t)bits);
        case TYPE_BF16: return bf16_to_float((uint16_t)bits);
        case TYPE_FP32: return float_from_bits((uint32_t)bits);
        default: return datatype_is_signed(t->type) ? (double)(int64_t)bits : (double)bits;
    }
}

void tensor_store(datatype type, void *data, size_t index, double value) {
    switch (type) {
        case TYPE_FP16: ((uint16_t *)data)[index] = fp16_from_float((float)value); break;
        case TYPE_BF16: ((uint16_t *)data)[index] = bf16_from_float((float)value); break;
        case TYPE_FP32: ((float *)data)[index] = (float)value; break;
        case TYPE_FP64: ((double *)data)[index] = value; break;
        default: {
            int64_t whole = (int64_t)value;
            size_t width = datatype_width(type);
            memcpy((char *)data + index * width, &whole, width);
        }
    }
}

tensor tensor_take_rows(tensor *rest, int64_t rows) {
    tensor part = *rest;
    part.shape.dims[0] = rows;
    bytes after = tensor_bytes(rest);
    skip_elements(part.type, &after, tensor_count(&part));
    part.size = rest->size - after.size;

    rest->shape.dims[0] -= rows;
    rest->data = after.data;
    rest->size = after.size;
    return part;
}

void *tensor_copy_along(const tensor *t, size_t axis, int64_t length, const void *filler,
                        void *to) {
    size_t width = datatype_width(t->type), stripes = 1, step = width;
    for (size_t other = 0; other < t->shape.rank; other++)
        if (other != axis) *(other < axis ? &stripes : &step) *= (size_t)t->shape.dims[other];

    size_t old = (size_t)t->shape.dims[axis] * step, wanted = (size_t)length * step;
    for (size_t i = 0; wanted > 0 && i < stripes; i++) {
        to = mempcpy(to, (const char *)t->data + i * old, MIN(old, wanted));
        for (size_t filled = old; filled < wanted; filled += width)
            to = mempcpy(to, filler, width);
    }
    return to;
}

bool tensor_take_string(bytes *rest, bytes *out) {
    uint32_t size;
    if (rest->size < sizeof size) return false;
    memcpy(&size, rest->data, sizeof size);
    if (size > rest->size - sizeof size) return false;
    *out = (bytes){rest->data + sizeof size, size};
    *rest = bytes_after(*rest, sizeof size + size);
    return true;
}

size_t tensor_open_string(buffer *b) {
    buffer_append(b, &(uint32_t){0}, sizeof(uint32_t));
    return b->size;
}

void tensor_close_string(buffer *b, size_t opened) {
    uint32_t size = (uint32_t)(b->size - opened);
    memcpy(b->data + opened - sizeof size, &size, sizeof size);
}
