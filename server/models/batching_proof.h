/* Warms a model up, and finds out whether it may be batched: a dynamic first axis does not make
 * rows independent, so made-up requests are run singly and merged, and the answers compared. Off
 * the CPU, a batched model is then warmed at 2, 4, 8... rows.
 *
 * They go through the queue like any others, so a crash or a hang is survived in the same way.
 * Whatever goes wrong, the model becomes ready; it is then just not batched. */
#pragma once

#include "server/models/model.h"

/* Ends with tuning_start(). */
void batching_proof_start(model *m);
/* Accepts NULL. */
void batching_proof_abandon(batching_proof *p);
