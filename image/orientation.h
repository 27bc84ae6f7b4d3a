/* Turns stored pixels the way that they are meant to be seen. RGBA only. */
#pragma once

#include "image/image.h"

/* What makes a picture upright: first swap its axes, then mirror it. Zeroed, nothing. */
typedef struct orientation {
    bool transpose, mirror_x, mirror_y;
} orientation;

static inline bool orientation_is_upright(orientation turn) {
    return !turn.transpose && !turn.mirror_x && !turn.mirror_y;
}

/* Replaces a whole picture with its upright self. */
bool orientation_apply(orientation turn, image *picture, error *err);

/* A decoder that yields rows needs no second picture. It creates the upright one from the stored
 * size, and places each band of rows, the first of which is stored row `top`. */
bool orientation_create_upright(orientation turn, uint32_t width, uint32_t height, image *out,
                                error *err);
void orientation_place(orientation turn, const image *band, uint32_t top, image *upright);
