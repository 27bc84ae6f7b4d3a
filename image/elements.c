#include "image/elements.h"

#include <math.h>

#include "base/vectorised.h"

enum { HALF_SIZE_BITS = 0x7fff, HALF_INFINITY = 0x7c00, HALF_MINUS_INFINITY = 0xfc00 };

VECTORISED static bool floats_overflowed(const float *values, size_t count) {
    int found = 0;
    for (size_t i = 0; i < count; i++)
        found |= !(values[i] < INFINITY);
    return found;
}

VECTORISED static bool halves_overflowed(const uint16_t *values, size_t count) {
    int found = 0;
    for (size_t i = 0; i < count; i++)
        found |=
            ((values[i] & HALF_SIZE_BITS) >= HALF_INFINITY) & (values[i] != HALF_MINUS_INFINITY);
    return found;
}

bool elements_overflowed(const tensor *t) {
    size_t count = tensor_count(t);
    if (t->type == TYPE_FP32) return floats_overflowed(t->data, count);
    if (t->type == TYPE_FP16) return halves_overflowed(t->data, count);
    for (size_t i = 0; datatype_is_float(t->type) && i < count; i++)
        if (!(tensor_number(t, i) < INFINITY)) return true;
    return false;
}
