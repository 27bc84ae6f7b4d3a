/* Between pictures and tensors. */
#pragma once

#include "base/error.h"
#include "base/tensor.h"
#include "image/mask.h"

/* How a model wants its picture. A sample becomes (value * scale - mean) / std, with mean and std
 * in the model's channel order. */
typedef struct pixel_format {
    datatype type;          /* a float type, or UINT8 (rounded and clamped) */
    uint32_t width, height; /* of the canvas */
    uint32_t channels;      /* 3, or 1 for luma, which is taken before resizing */
    bool planar;            /* CHW rather than HWC */
    bool bgr;
    float scale, mean[3], std[3];
    bool scale_by_maximum; /* `scale` is 1 / the largest sample of the photo on the canvas */

    bool is_opaque; /* the picture is known to be, so it need not be searched */
    resize_filter filter;
    placement place;
    uint8_t pad[3];       /* the samples that fill the rest of the canvas, normalised like any */
    bool pad_with_zero;   /* fill it with elements of 0 instead */
    bool pad_with_mirror; /* or with the photo, mirrored at its edges */
} pixel_format;

/* Places an RGBA picture on the canvas and writes width * height * channels elements. It is laid
 * over white first, so that hidden colours count for nothing. */
bool pixels_to_tensor(const image *picture, const pixel_format *format, void *out, error *err);

/* Where a mask lies in a tensor of a float type, UINT8 or BOOL, and how to read it. Pixel i of
 * class c is element i * stride + c * class_stride. */
typedef struct mask_format {
    uint32_t width, height;
    size_t stride;
    uint32_t classes, subject; /* how many, where 0 means 1, and which one is the mask */
    size_t class_stride;

    bool indices; /* of any numeric type: the subject is whatever is not 0 */

    /* The steps from an element to 0..1, in their order. What is still outside is clamped. */
    bool byte_range; /* divide by 255; UINT8 always is */
    bool logits;     /* a sigmoid, or a softmax if there are several classes */
    bool min_max;    /* stretch what shows the photo to fill 0..1, unless it is flat */
    bool inverted;   /* `subject` is the background */

    projection where;
    resize_filter filter;
} mask_format;

bool pixels_to_mask(const tensor *t, const mask_format *format, mask *out, error *err);
