/* Which waiting jobs can share a run, and how each then gets its own part of the outputs. */
#pragma once

#include "server/models/model.h"

/* Merging copies the inputs, and past this the copy costs more than a run of its own. */
#define MOST_BATCH_BYTES (64 * MIB)

/* Sets the job's `rows` and `length`. */
void batching_measure(job *j);
bool batching_allows(const job *j);

/* Finds the waiting jobs that can join `first` within `limit` rows, and returns the rows of them
 * all. Calls `take` on each, unless that is NULL. */
int64_t batching_gather(const job *first, int64_t limit, void (*take)(replica *, job *),
                        replica *r);

/* Whether the outputs of a merged run can be shared out: a row for each, at the padded length.
 * The last `filler` rows are nobody's. */
bool batching_can_split(const list *jobs, int64_t filler, const outcome *o);
void batching_split(list *jobs, size_t count, int64_t filler, outcome *o);
