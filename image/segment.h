/* Semantic segmentation. Its result is a one-channel picture of class indices at the photo's size,
 * with class 0 wherever the model did not look. */
#pragma once

#include "base/tensor.h"
#include "image/mask.h"

enum { SEGMENT_MAX_CLASSES = 256 };

/* Pixel i of class c is element i * stride + c * class_stride, so NCHW has strides of 1
 * and width * height, and NHWC of `classes` and 1. */
typedef struct segment_format {
    uint32_t width, height;
    size_t stride;
    uint32_t classes; /* these two only for scores */
    size_t class_stride;
    projection where;
    bool samples_corners; /* an index is taken at a pixel's top left, as in PyTorch, not its centre
                           */
} segment_format;

/* Interpolates the scores as PyTorch's bilinear mode does without align_corners, and takes the
 * best class of each pixel, or the first of several. */
bool segment_scores(const tensor *t, const segment_format *format, image_size photo, image *out,
                    error *err);
/* For a tensor of any numeric type that holds the classes themselves. Takes the nearest. */
bool segment_indices(const tensor *t, const segment_format *format, image_size photo, image *out,
                     error *err);
/* Class 1 is where the stretched mask is above `threshold`, which is in 0..1. */
bool segment_mask(const mask *m, double threshold, image_size photo, image *out, error *err);

/* All zero for a class that is absent. */
typedef struct class_extent {
    uint64_t area;
    image_box box;
} class_extent;

void segment_measure(const image *classes, class_extent out[SEGMENT_MAX_CLASSES]);

/* Class 0 is black, and no two are alike. */
void segment_colour(uint8_t index, uint8_t rgb[3]);
/* Appends a PNG whose pixels are the indices and whose palette is those colours. */
bool segment_png(const image *classes, unsigned threads, buffer *out, error *err);
