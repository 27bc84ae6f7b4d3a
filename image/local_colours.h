/* The colours of one side of an edge, place by place: their mean and how they vary. */
#pragma once

#include "base/error.h"
#include "image/image.h"

/* Weighted sums of samples, so that they can be added and scaled. */
typedef union local_colours {
    struct {
        float weight, sum[3];
        float products[6]; /* rr, gg, bb, rg, rb, gb */
    };
    float all[10];
} local_colours;

static inline void local_colours_add(local_colours *s, const uint8_t *rgb, float weight) {
    float r = rgb[0], g = rgb[1], b = rgb[2];
    local_colours one = {.all = {1, r, g, b, r * r, g * g, b * b, r * g, r * b, g * b}};
    for (size_t i = 0; i < COUNT_OF(s->all); i++)
        s->all[i] += weight * one.all[i];
}

typedef struct colour_grid {
    uint32_t width, height;
    local_colours *cells;
} colour_grid;

/* Gives every cell a weight of 1, filling it up from the nearest cells that have samples. A cell
 * that is full of samples should weigh about 1 before. `any` says whether there are some. */
bool local_colours_spread(colour_grid *grid, bool *any, error *err);

/* How to tell two sides of weight 1 apart. A pixel's `mix`, axis . (pixel - back), is 0 for the
 * mean of the background and 1 for that of the subject. */
typedef struct contrast {
    float front[3], back[3], axis[3];
    float front_doubt, back_doubt;   /* each side's variance in mix */
    float front_spread, back_spread; /* and in colour, summed over the channels */
} contrast;

contrast local_colours_contrast(const local_colours *front, const local_colours *back);
