/* Reads a detector's outputs, in whichever layout they have. */
#pragma once

#include "server/tasks/vision/result.h"

typedef struct detection {
    double box[4]; /* x1, y1, x2, y2, in fractions of the canvas */
    double score;
    size_t class_index, row;
} detection;

/* Appends to `out` each that scores above `threshold`, and says whether they may still overlap. */
bool boxes_read(const sighting *s, double threshold, buffer *out, bool *need_thinning, error *err);
