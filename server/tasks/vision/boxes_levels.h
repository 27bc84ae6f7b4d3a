/* Reads YuNet's and SCRFD's layouts, which have outputs for each level of a grid. */
#pragma once

#include "server/tasks/vision/candidates.h"

bool boxes_read_levels(candidates *c, box_layout layout, error *err);
