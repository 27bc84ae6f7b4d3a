/* The two things that a waiting job can be timed for: to be given up on, or to stop waiting for its
 * batch to fill. */
#pragma once

#include "server/scheduler/queue.h"

/* Has the waiting jobs looked over at this time, or sooner. */
void timeouts_look_at(scheduler *s, uint64_t time);
/* Whether the model's first job should go on waiting for others to join it. */
bool timeouts_hold_back(const job *first, int64_t rows);
