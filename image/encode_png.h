/* Writes PNG files for speed: the Up filter, then libdeflate's first level. That is several times
 * faster than libpng, and the files are less than a tenth larger. */
#pragma once

#include "image/image.h"

/* Fills `row` with the finished pixels of row `y`. */
typedef void row_painter(void *context, uint32_t y, uint8_t *row);

/* Appends a PNG with the size and channels of `canvas`. To save a second picture's worth of memory,
 * it works in the canvas, which is then good only for image_free(). Rows are painted from the
 * bottom up, and row y of the canvas is still intact while `paint` is asked for it. */
bool encode_png(image *canvas, row_painter *paint, void *context, buffer *out, error *err);
