/* Which waiting jobs can share a run, and how each then gets its own part of the outputs. */
#pragma once

#include "server/scheduler/deployment.h"

/* Sets the job's `rows` and `length`. */
void batching_measure(job *j);
bool batching_allows(const deployment *d, const job *j);
/* Whether a batch with so many bytes of input is small enough. */
bool batching_has_room(const deployment *d, size_t input_bytes);

/* What the trial runs have found; and what real ones may show later. */
void batching_decide(deployment *d, struct batching verdict);
void batching_stop(deployment *d);

/* Finds the waiting jobs that can join `first`, which waits too, within `limit` rows, and returns
 * the rows of them all. Calls `take` on each, `first` too, unless that is NULL. */
int64_t batching_gather(job *first, int64_t limit, void (*take)(replica *, job *), replica *r);

/* Whether the outputs of a merged run can be shared out: a row for each, at the padded length.
 * The last `filler` rows are nobody's. */
bool batching_can_split(const list *jobs, int64_t filler, const outcome *o);
void batching_split(list *jobs, size_t count, int64_t filler, outcome *o);
