/* The geometry of the image settings: how large the canvas is for a photo, and where on it the
 * photo lies. The roundings are those of the libraries that models are trained with. */
#pragma once

#include "config/image_settings.h"
#include "image/placement.h"

image_size fit_canvas(const image_settings *s, image_size photo);
placement fit_place(const image_settings *s, image_size photo, image_size canvas);

/* The longest that either side of a photo is made, or 0 if that depends on the photo. */
uint32_t fit_longest_side(const image_settings *s);
/* The largest canvas that a photo of so many pixels can get, whatever its sides. */
uint64_t fit_most_pixels(const image_settings *s, uint64_t pixels);
