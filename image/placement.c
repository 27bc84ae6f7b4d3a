#include "image/placement.h"

#include <math.h>

static double within_unit(double fraction) {
    return fmin(fmax(fraction, 0), 1);
}

/* What a rectangle at (x, y) covers of one at the origin, in fractions of that one. */
static region covered(double x, double y, image_size by, image_size of) {
    return (region){within_unit(x / of.width), within_unit(y / of.height),
                    within_unit((x + by.width) / of.width),
                    within_unit((y + by.height) / of.height)};
}

projection placement_undo(placement place, image_size canvas) {
    image_size photo = placement_size(place, canvas);
    return (projection){.from = covered(place.x, place.y, photo, canvas),
                        .onto = covered(-(double)place.x, -(double)place.y, canvas, photo)};
}

/* An edge that misses a whole number only by rounding must not take in another pixel. */
static double snap(double edge) {
    return fabs(edge - round(edge)) < 1e-6 ? round(edge) : edge;
}

static region in_pixels(region part, image_size whole) {
    if (region_is_empty(part)) part = (region){0, 0, 1, 1};
    return (region){
        snap(within_unit(part.left) * whole.width), snap(within_unit(part.top) * whole.height),
        snap(within_unit(part.right) * whole.width), snap(within_unit(part.bottom) * whole.height)};
}

/* Between whole edges, and grown to one pixel if they meet. */
static image_box box_of(region r, image_size whole) {
    double x = fmin(r.left, whole.width - 1), y = fmin(r.top, whole.height - 1);
    return (image_box){(uint32_t)x, (uint32_t)y, (uint32_t)fmax(r.right - x, 1),
                       (uint32_t)fmax(r.bottom - y, 1)};
}

image_box region_bounds(region r, image_size whole) {
    return box_of((region){floor(r.left), floor(r.top), ceil(r.right), ceil(r.bottom)}, whole);
}

region projection_source(const projection *p, image_size map) {
    region r = in_pixels(p->from, map);
    if (!region_is_empty(r)) return r;
    image_box b = region_bounds(r, map);
    return (region){b.x, b.y, b.x + b.width, b.y + b.height};
}

image_box projection_target(const projection *p, image_size photo) {
    region r = in_pixels(p->onto, photo);
    return box_of((region){round(r.left), round(r.top), round(r.right), round(r.bottom)}, photo);
}
