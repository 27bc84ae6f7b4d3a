/* Runs samples that have been fed already, on any copy of their model. For the loop, which it runs.
 */
#pragma once

#include "server/optimize/measure.h"
#include "server/optimize/samples.h"

/* Runs the samples on `m`, and sets its answers against the original's. */
bool replay_judge(const sample_set *s, sample_range which, model *m, const measure *by,
                  agreement *out, error *err);
/* Runs each by itself, and lowers its time in `quickest` if this run took less. */
bool replay_time(const sample_set *s, sample_range which, model *m, uint64_t *quickest, error *err);
