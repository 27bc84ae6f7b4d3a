/* Warms a model up, and finds out whether it may be batched: a dynamic first axis does not make
 * rows independent, so its graph must show no `coupling`, and made-up requests must give the same
 * answers singly and merged. Off the CPU, a batched model is then warmed at 2, 4, 8... rows.
 *
 * They go through the queue like any others, so a crash or a hang is survived in the same way.
 * Whatever goes wrong, the model becomes ready; it is then just not batched. */
#pragma once

#include "server/scheduler/deployment.h"

typedef struct batching_proof batching_proof;

/* Ends with tuning_start(). `*holder` points to the proof until then, and is NULL afterwards. */
void batching_proof_start(batching_proof **holder, deployment *d, model_info *m, bool skips_trials);
/* Accepts NULL. */
void batching_proof_abandon(batching_proof *p);
