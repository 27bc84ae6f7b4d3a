/* Where a photo lies on a model's canvas, and the way back from the model's answer to the photo. */
#pragma once

#include "image/image.h"

/* Resize the photo to `width` x `height`, and put its top left corner at (x, y) on the canvas.
 * What overhangs is cropped, and what is not covered is padding. Zeroed, it fills the canvas. */
typedef struct placement {
    uint32_t width, height;
    int32_t x, y;
} placement;

static inline image_size placement_size(placement place, image_size canvas) {
    return (image_size){place.width ? place.width : canvas.width,
                        place.height ? place.height : canvas.height};
}

/* Beyond its ends, a line of pixels goes on as its mirror image. */
static inline size_t mirrored_index(int64_t at, int64_t size) {
    at = (at < 0 ? -at - 1 : at) % (2 * size);
    return (size_t)(at < size ? at : 2 * size - 1 - at);
}

/* A rectangle whose edges may lie between pixels. */
typedef struct region {
    double left, top, right, bottom;
} region;

static inline bool region_is_empty(region r) {
    return !(r.left < r.right && r.top < r.bottom);
}

/* The smallest around both. One that is empty does not count. */
static inline region region_join(region a, region b) {
    if (region_is_empty(a) || region_is_empty(b)) return region_is_empty(a) ? b : a;
    return (region){MIN(a.left, b.left), MIN(a.top, b.top), MAX(a.right, b.right),
                    MAX(a.bottom, b.bottom)};
}

/* The pixels that a region inside `whole` touches. */
image_box region_bounds(region r, image_size whole);

/* The part `from` of a model's map shows the part `onto` of the photo. Both are in fractions of
 * the whole, so the map may have any resolution. A zeroed region is the whole. */
typedef struct projection {
    region from, onto;
} projection;

/* For a map that covers the canvas. A letterbox narrows `from`, and a crop narrows `onto`. */
projection placement_undo(placement place, image_size canvas);

/* The two ends of a projection in pixels. Neither is ever empty. */
region projection_source(const projection *p, image_size map);
image_box projection_target(const projection *p, image_size photo);
