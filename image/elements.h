/* Reading a model's output as a grid of pixels. */
#pragma once

#include "base/tensor.h"

/* Whether the tensor has element i * stride + c * class_stride, for every pixel i and class
 * c. It must not be of BYTES. */
static inline bool elements_fit(const tensor *t, size_t pixels, size_t stride, size_t classes,
                                size_t class_stride) {
    size_t along, across, last;
    return pixels > 0 && classes > 0 && !__builtin_mul_overflow(pixels - 1, stride, &along) &&
           !__builtin_mul_overflow(classes - 1, class_stride, &across) &&
           !__builtin_add_overflow(along, across, &last) &&
           last < t->size / datatype_width(t->type);
}

/* The usual type skips a call that would take most of the time. */
static inline float element_at(const tensor *t, size_t index) {
    return t->type == TYPE_FP32 ? ((const float *)t->data)[index] : (float)tensor_number(t, index);
}

/* Whether any is NaN or infinity. Minus infinity does not count: it is a logit that means never. */
bool elements_overflowed(const tensor *t);
