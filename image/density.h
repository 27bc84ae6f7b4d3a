/* How large a picture is meant to be on paper. */
#pragma once

#include "image/orientation.h"

#define CENTIMETRES_PER_INCH 2.54
#define METRES_PER_INCH 0.0254

/* Pixels an inch. Zeroed, it is unknown. */
typedef struct image_density {
    double x, y;
} image_density;

static inline bool density_is_known(image_density d) {
    return d.x > 0;
}

/* From pixels a unit, an inch being `inch` units. Unknown unless every encoder can write it. */
static inline image_density density_of(double x, double y, double inch) {
    image_density d = {x * inch, y * inch};
    return d.x >= 1 && d.y >= 1 && d.x <= UINT16_MAX && d.y <= UINT16_MAX ? d : (image_density){0};
}

static inline image_density density_upright(image_density stored, orientation turn) {
    return turn.transpose ? (image_density){stored.y, stored.x} : stored;
}
