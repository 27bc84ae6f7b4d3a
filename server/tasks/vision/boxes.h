/* Reads a detector's outputs, in whichever layout they have. */
#pragma once

#include "server/tasks/vision/candidates.h"

/* Gives the candidates in pixels of the canvas, best first, and says whether some may be
 * duplicates. Fails if the values cannot be what the layout has them be. */
bool boxes_read(candidates *c, bool *need_thinning, error *err);
