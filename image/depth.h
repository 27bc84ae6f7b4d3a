/* A model's depth map as a 16-bit grey PNG of the photo's size. */
#pragma once

#include "base/tensor.h"
#include "image/placement.h"
#include "image/resize_filter.h"

typedef struct depth_order {
    image_size map, photo; /* the tensor is the map's one plane */
    projection where;
    /* Nearest; bicubic, as PyTorch and OpenCV have it; or else bilinear. None of them is widened to
     * shrink a map, which would make up depths between an object and what lies behind it. */
    resize_filter filter;
    bool aligns_corners; /* the centres of the outermost pixels meet, and not their edges */
    unsigned threads;
} depth_order;

/* The values that 0 and 65535 stand for. */
typedef struct depth_range {
    float least, most;
} depth_range;

/* Appends the file, which has 0 wherever the model did not look. */
bool depth_png(const tensor *t, const depth_order *order, buffer *out, depth_range *range,
               error *err);
