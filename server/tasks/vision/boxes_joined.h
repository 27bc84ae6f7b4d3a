/* Reads the layouts that have a box and its scores side by side in one output, as YOLOs do. */
#pragma once

#include "server/tasks/vision/candidates.h"

/* `transposed` is what the shape suggests, for where the number of columns is not known. */
bool boxes_read_joined(candidates *c, box_layout layout, bool transposed, error *err);
