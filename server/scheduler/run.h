/* One run of a replica's batch of jobs: sending it, and sharing out what comes back. */
#pragma once

#include "server/scheduler/queue.h"

void run_start(replica *r);
/* One of `o` and `err` is NULL. */
void run_finish(replica *r, outcome *o, const error *err);
/* Interrupts the run if none of its jobs is still wanted. */
void run_cancel(replica *r, cancel_cause why);
/* Lets the run go on, but no longer counts it against its model or its device. */
void run_give_up_slot(replica *r);

/* Ends the run without ending its jobs, which move to `out`. Returns how many there were. */
size_t run_take_jobs(replica *r, list *out);
