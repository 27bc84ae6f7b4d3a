/* Cuts a rectangle at any angle out of a picture, and resizes it in the same step. */
#pragma once

#include "image/image.h"
#include "image/rectangle.h"

/* Fills `out`, whose size and pixels the caller has chosen. Both are RGBA, and the result is
 * opaque. Whatever lies beyond the picture has the colour `outside`. */
void crop_sample(const image *picture, rectangle part, const uint8_t outside[3], image *out);
