/* One run of a replica's batch of jobs, from sending it until the replica is free again. */
#pragma once

#include "server/scheduler/deployment.h"

typedef enum cancel_cause { CANCEL_OVERDUE, CANCEL_UNWANTED } cancel_cause;

/* Nothing of the model's may run beside an `exclusive` one. */
void run_start(replica *r, bool exclusive);
/* Interrupts the run if none of its jobs is still wanted. */
void run_cancel(replica *r, cancel_cause why);
/* Lets the run go on, but no longer counts it against its model or its device. */
void run_give_up_slot(replica *r);

/* Ends the run without ending its jobs, which move to `out`. Returns how many there were. */
size_t run_take_jobs(replica *r, list *out);
/* Both are for a run that succeeded. `rows` is 0 for a trial. */
void run_note_sizes(deployment *d, const list *jobs);
void run_note_time(deployment *d, int64_t rows, uint64_t duration);
