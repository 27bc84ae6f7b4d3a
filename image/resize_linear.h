/* RESIZE_LINEAR, for resize.c. It has arithmetic of its own, because OpenCV does not round to bytes
 * between the two axes as Pillow does. */
#pragma once

#include "image/resize_axis.h"

typedef struct linear_resizer linear_resizer;

/* Borrows `source`. NULL if memory runs out. */
linear_resizer *linear_resizer_create(const image *source, const axis_plan *across,
                                      const axis_plan *down);
/* Writes `across->count` pixels. */
void linear_resizer_row(linear_resizer *r, uint32_t y, uint8_t *to);
/* Accepts NULL. */
void linear_resizer_destroy(linear_resizer *r);
