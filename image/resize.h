/* Stretches a picture, and yields the result a row at a time so that it is never stored whole.
 * When shrinking, the filter widens to cover every source pixel. Channels are independent: alpha
 * does not weigh the colours. Results are within 1 of Pillow's. */
#pragma once

#include "image/image.h"

typedef struct resize_filter {
    double radius;
    double (*weight)(double distance);
} resize_filter;

extern const resize_filter resize_bilinear;

typedef struct resizer resizer;

/* Borrows `source`. The size must have passed image_check_size(). */
resizer *resizer_create(const image *source, uint32_t width, uint32_t height,
                        const resize_filter *filter);
/* The row lasts until the next call. Any order works; going steadily up or down is fastest. */
const uint8_t *resizer_row(resizer *r, uint32_t y);
void resizer_destroy(resizer *r);
