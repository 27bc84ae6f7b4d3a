/* The filters: which source pixels make each pixel of a resized line, and with what weights. */
#pragma once

#include "image/image.h"
#include "image/resize_filter.h"

/* Weights are in Pillow's fixed point, in which a sum of weighted bytes just fits 32 bits. */
enum { WEIGHT_BITS = 22 };
/* A window's weights are followed by zeros up to a multiple of this many. */
enum { WEIGHT_BLOCK = 8 };

typedef struct window {
    uint32_t first, count;
    const int32_t *weights;
} window;

typedef struct axis {
    uint32_t size;
    size_t max_count;
    window *windows; /* `size` of them; neither of their ends ever moves back */
    int32_t *weights;
} axis;

/* The span from `start` to `end` becomes `size` pixels, of which `count` from `first` are kept. */
typedef struct axis_plan {
    resize_filter filter;
    double start, end;
    uint32_t size, first, count;
    bool either_grows; /* this axis of the picture, or the other */
} axis_plan;

/* False if memory runs out: a long side takes tens of megabytes. Free it even then. */
bool axis_create(const axis_plan *plan, axis *out);
void axis_free(axis *a);
