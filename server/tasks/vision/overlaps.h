/* Non-maximum suppression within each class, of upright and of turned boxes. */
#pragma once

#include "server/tasks/vision/candidates.h"

/* Of sorted candidates, leaves up to `wanted` that overlap no better one by more than `most`. */
bool overlaps_remove(candidates *c, double most, size_t wanted, error *err);
