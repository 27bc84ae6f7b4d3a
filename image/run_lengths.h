/* COCO's run lengths of where a grid of values, resized bilinearly, is above 0. The resized grid is
 * never made: time goes with the photo's columns times the grid's rows. For any thread. */
#pragma once

#include "image/placement.h"

typedef struct level_grid {
    const float *values; /* row by row; those at the edge go on outwards */
    image_size size;
    region covers;    /* in the photo's pixels, which it may overhang */
    image_box within; /* the only pixels that can be in the mask */
} level_grid;

/* Returns false to stop. */
typedef bool run_taker(void *context, uint64_t length);

/* The runs go column by column over the whole photo. They are outside and inside the mask in turn,
 * so the first may be of length 0. False if it was stopped. */
bool run_lengths_of(const level_grid *grid, image_size photo, run_taker *take, void *context);
