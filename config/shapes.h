/* What an output's shape can mean. These take both the declared shape, in which DYNAMIC may be
 * anything, and the real one after a run. */
#pragma once

#include "base/tensor.h"
#include "config/image_settings.h"

/* No detector gives more boxes than this once it has thinned them out. */
enum { MOST_FINAL_BOXES = 1000 };

/* One or more planes over the model's canvas. */
typedef struct map_shape {
    int64_t width, height, planes;
    bool interleaved;
} map_shape;

/* A side of the canvas is 0 if it is not known. */
bool shape_as_map(const shape *s, uint64_t canvas_width, uint64_t canvas_height, map_shape *out);

/* One row of numbers, such as [1,1000] or [1,1000,1,1]. */
bool shape_is_vector(const shape *s);

/* For one output of shape [1,A,B] that holds boxes and scores together. `classes` may be 0.
 * `transposed` is set if each box is a column. BOXES_AUTO if the shape does not tell. */
box_layout shape_as_boxes(const shape *s, size_t classes, bool *transposed);
