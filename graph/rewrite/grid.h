/* Chooses the 256 levels that an edge's values are rounded to, from what the samples showed. */
#pragma once

#include "graph/rewrite/calibration.h"

typedef struct grid {
    float step;
    uint8_t zero;
} grid;

/* `may_cut` lets it end short of the rarest peaks. After the last layer, they may be the answer. */
grid grid_of(const edges *e, const watch *w, bool may_cut);
/* The share of the edge's signal that its grid drowns. `w` may be NULL. */
double grid_noise(const edges *e, const watch *w);
