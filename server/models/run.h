/* One run of a replica's batch of jobs: sending it, and sharing out what comes back. */
#pragma once

#include "server/models/model.h"

void run_start(replica *r);
/* One of `o` and `err` is NULL. */
void run_finish(replica *r, outcome *o, const error *err);
/* Interrupts the run if none of its jobs is still wanted. */
void run_cancel(replica *r, uint64_t grace);

/* Ends the run without ending its jobs, which move to `out`. Returns how many there were. */
size_t run_take_jobs(replica *r, list *out);
