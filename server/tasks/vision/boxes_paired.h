/* Reads the layouts that have boxes in one output, and their scores in another. */
#pragma once

#include "server/tasks/vision/candidates.h"

bool boxes_read_paired(candidates *c, box_layout layout, error *err);
