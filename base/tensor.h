/* Tensors as the wire has them: row-major and little-endian, with each BYTES element a uint32
 * length and then its bytes. A `tensor` never owns its data. */
#pragma once

#include "base/buffer.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors are used as they are sent");

typedef enum datatype {
    TYPE_BOOL,
    TYPE_UINT8,
    TYPE_UINT16,
    TYPE_UINT32,
    TYPE_UINT64,
    TYPE_INT8,
    TYPE_INT16,
    TYPE_INT32,
    TYPE_INT64,
    TYPE_FP16,
    TYPE_BF16,
    TYPE_FP32,
    TYPE_FP64,
    TYPE_BYTES,
    TYPE_COUNT,
} datatype;

const char *datatype_name(datatype type);
bool datatype_find(bytes name, datatype *out);
/* Bytes per element; 0 for BYTES. */
size_t datatype_width(datatype type);

static inline bool datatype_is_signed(datatype type) {
    return type >= TYPE_INT8 && type <= TYPE_INT64;
}

static inline bool datatype_is_integer(datatype type) {
    return type >= TYPE_UINT8 && type <= TYPE_INT64;
}

static inline bool datatype_is_float(datatype type) {
    return type >= TYPE_FP16 && type <= TYPE_FP64;
}

enum { MAX_RANK = 16, DYNAMIC = -1 };

typedef struct shape {
    size_t rank;
    int64_t dims[MAX_RANK];
} shape;

/* False if a dimension is negative, or if the product could overflow a size in bytes. */
bool shape_count(const shape *s, size_t *out);
/* Compares the ranks, and the dimensions from `first_axis` on. */
bool shape_equal(const shape *a, const shape *b, size_t first_axis);
/* Turns a shape that fits the pattern `from` into one that fits `to`. Their DYNAMIC dimensions, of
 * which they have equally many, match in order. */
void shape_convert(shape *s, const shape *from, const shape *to);

/* For messages: shape_text(&s).text is "[2,3]". */
typedef struct shape_string {
    char text[MAX_RANK * 21 + 3];
} shape_string;
shape_string shape_text(const shape *s);

typedef struct tensor {
    datatype type;
    shape shape;
    const void *data;
    size_t size;
} tensor;

static inline bytes tensor_bytes(const tensor *t) {
    return (bytes){t->data, t->size};
}

/* Whether `size` bytes are exactly the elements that the shape promises. The functions below
 * expect a tensor that passed. */
bool tensor_is_whole(const tensor *t);
size_t tensor_count(const tensor *t);

/* Element `index` of any type but BYTES, as its raw bits (sign-extended if it is a signed integer)
 * and as a number. */
uint64_t tensor_bits(const tensor *t, size_t index);
double tensor_number(const tensor *t, size_t index);
/* Stores element `index` of an array of `type`. Integers are truncated and must be in range. */
void tensor_store(datatype type, void *data, size_t index, double value);

/* Cuts the first `rows` rows off `rest`, which must have that many. */
tensor tensor_take_rows(tensor *rest, int64_t rows);

/* Copies a tensor of numbers with one axis cut to `length`, or filled out to it with the element at
 * `filler`. Returns the end of the copy. */
void *tensor_copy_along(const tensor *t, size_t axis, int64_t length, const void *filler, void *to);

/* Cuts the next BYTES element off `rest`. False if there is no whole one. */
bool tensor_take_string(bytes *rest, bytes *out);
/* To append a BYTES element, put its bytes between an open and a close. */
size_t tensor_open_string(buffer *b);
void tensor_close_string(buffer *b, size_t opened);
