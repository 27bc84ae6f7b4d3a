/* METHOD_FP16: layers compute in FP16, and so do the harmless operators that follow them. Whatever
 * sums, normalises, divides or exponentiates, or is not known here, gets FP32 as before. */
#pragma once

#include "graph/rewrite/calibration.h"
#include "graph/rewrite/layers.h"

/* An edge on which the samples pass this stays in FP32. It leaves other inputs room to 65,504. */
#define MOST_SAFE_HALF 16384.0F

/* Whether FP16 can hold them. */
bool halves_suit(const weights *w);
/* Asks for every edge that this plan, or one with more layers in float, has in FP16. */
void halves_watch(const plan *p);
void halves_rewrite(const plan *p, draft *d);

double half_noise(const plan *p, const layer *l);
