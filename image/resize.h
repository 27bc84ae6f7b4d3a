/* Stretches a picture, and yields the result a row at a time so that it is never stored whole.
 * When shrinking, most filters widen to cover every source pixel. Channels are independent: alpha
 * does not weigh the colours. */
#pragma once

#include "image/placement.h"
#include "image/resize_filter.h"

/* Crop to `from`, resize that to `size`, and crop the result to `part`. */
typedef struct resize_plan {
    resize_filter filter;
    region from; /* in the source's pixels; zeroed, all of them */
    image_size size;
    image_box part; /* zeroed, all; it must pass image_check_size(), which `size` need not */
} resize_plan;

typedef struct resizer resizer;

/* Borrows `source`. */
resizer *resizer_create(const image *source, const resize_plan *plan, error *err);
/* Row `y` of the part, until the next call. Any order works; going steadily down is fastest. */
const uint8_t *resizer_row(resizer *r, uint32_t y);
/* Accepts NULL. */
void resizer_destroy(resizer *r);

/* Creates a picture of all the rows. */
bool resize(const image *source, const resize_plan *plan, image *out, error *err);
