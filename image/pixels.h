/* Between pictures and tensors. */
#pragma once

#include "base/error.h"
#include "base/tensor.h"
#include "image/image.h"

/* How a model wants its picture. A sample becomes (value * scale - mean) / std, with mean and std
 * in the model's channel order. */
typedef struct pixel_format {
    datatype type; /* a float type, or UINT8 (rounded and clamped) */
    uint32_t width, height;
    uint32_t channels; /* 3, or 1 for luma */
    bool planar;       /* CHW rather than HWC */
    bool bgr;
    float scale, mean[3], std[3];
} pixel_format;

/* Stretches an RGBA picture to the format's size and writes width * height * channels elements. */
bool pixels_to_tensor(const image *picture, const pixel_format *format, void *out, error *err);

/* Makes a grey picture from `width` * `height` elements of a float or UINT8 tensor, the first at
 * `first` and each `stride` after the last. Floats in 0..1 and bytes are used as they are, and the
 * rest is clamped; with `logits`, a sigmoid comes first. */
typedef struct mask_format {
    uint32_t width, height;
    size_t first, stride;
    bool logits;
} mask_format;
bool pixels_to_mask(const tensor *t, const mask_format *format, image *out, error *err);
