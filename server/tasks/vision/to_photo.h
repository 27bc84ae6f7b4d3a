/* From a model's canvas back to the photo, which undoes a letterbox or a crop. */
#pragma once

#include <math.h>

#include "server/tasks/vision/result.h"

/* Axis 0 is x. The result may lie outside the photo. */
static inline double to_photo(const photo_run *run, double on_canvas, size_t axis) {
    const pixel_format *f = &run->canvas;
    image_size placed = placement_size(f->place, (image_size){f->width, f->height});
    return axis ? (on_canvas - f->place.y) * run->size.height / placed.height
                : (on_canvas - f->place.x) * run->size.width / placed.width;
}

/* The same within the photo, and to a hundredth of a pixel. */
static inline double to_photo_clamped(const photo_run *run, double on_canvas, size_t axis) {
    double side = axis ? run->size.height : run->size.width;
    return round(100 * fmin(fmax(to_photo(run, on_canvas, axis), 0), side)) / 100;
}
