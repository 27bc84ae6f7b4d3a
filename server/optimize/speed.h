/* Times one model, or two, on the same samples. For the loop, which it runs. */
#pragma once

#include "server/optimize/samples.h"

/* They take turns, so that a busy moment slows both, and each sample's quickest run counts. Gives
 * each model's mean time for a sample, without what it takes to feed or read it. */
bool speed_measure(const sample_set *s, model *const *models, size_t count, uint64_t *out,
                   error *err);
