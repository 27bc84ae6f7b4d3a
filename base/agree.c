#include "base/agree.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum { PERCENT_OF_NEAR_TIES = 2 };

/* As a share of the tensor's largest value. */
static double tolerance_of(datatype type, rounding allowed) {
    if (allowed == ROUNDING_DEEP && type != TYPE_FP64) return 3e-2;
    switch (allowed == ROUNDING_HALF && type == TYPE_FP32 ? TYPE_FP16 : type) {
        case TYPE_BF16: return 8e-3;
        case TYPE_FP16: return 2e-3;
        case TYPE_FP32: return 1e-5;
        default: return 1e-11;
    }
}

/* Cuts off a number with a fraction or an exponent, if one comes next. */
static bool take_real(bytes *rest, double *out) {
    char text[32] = {0}, *end;
    if (rest->size == 0 || !isdigit((unsigned char)*rest->data)) return false;
    memcpy(text, rest->data, MIN(rest->size, sizeof text - 1));
    *out = strtod(text, &end);
    if (strspn(text, "0123456789") == (size_t)(end - text)) return false;
    *rest = bytes_after(*rest, (size_t)(end - text));
    return true;
}

static bool texts_agree(bytes a, bytes b) {
    double tolerance = tolerance_of(TYPE_FP32, ROUNDING_ORDER);
    while (a.size > 0 && b.size > 0) {
        double x, y;
        if (take_real(&a, &x)) {
            if (!take_real(&b, &y) || fabs(x - y) > tolerance * fmax(x, 1)) return false;
        } else {
            if (*a.data != *b.data) return false;
            a = bytes_after(a, 1);
            b = bytes_after(b, 1);
        }
    }
    return a.size == b.size;
}

static bool all_texts_agree(bytes a, bytes b) {
    for (bytes x, y; tensor_take_string(&a, &x) && tensor_take_string(&b, &y);)
        if (!texts_agree(x, y)) return false;
    return true;
}

static bool few_differ(const tensor *a, const tensor *b) {
    size_t count = tensor_count(a), different = 0;
    for (size_t i = 0; i < count; i++)
        different += tensor_bits(a, i) != tensor_bits(b, i);
    return different * 100 <= count * PERCENT_OF_NEAR_TIES;
}

bool tensors_agree(const tensor *a, const tensor *b, bool as_json, rounding allowed) {
    if (a->type != b->type || !shape_equal(&a->shape, &b->shape, 0)) return false;
    if (bytes_equal(tensor_bytes(a), tensor_bytes(b))) return true;
    if (as_json) return all_texts_agree(tensor_bytes(a), tensor_bytes(b));
    if (!datatype_is_float(a->type))
        return allowed == ROUNDING_DEEP && a->type != TYPE_BYTES && few_differ(a, b);

    /* A small value may be the difference of large ones, and carry their rounding. */
    size_t count = tensor_count(a);
    double largest = 0, tolerance = tolerance_of(a->type, allowed);
    for (size_t i = 0; i < count; i++)
        if (isfinite(tensor_number(a, i))) largest = fmax(largest, fabs(tensor_number(a, i)));

    for (size_t i = 0; i < count; i++) {
        double x = tensor_number(a, i), y = tensor_number(b, i);
        bool same = x == y || (isnan(x) && isnan(y)) || fabs(x - y) <= tolerance * largest;
        if (!same) return false;
    }
    return true;
}
