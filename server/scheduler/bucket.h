/* A GPU plans, compiles and captures for each shape, so its batches keep to a few sizes: 1, 2, 4...
 * rows, and the model's most. A batch is cut down to one, or, if the model's rows are proved
 * independent, filled up to the next. */
#pragma once

#include "server/scheduler/deployment.h"

/* How many of the `rows` that could share the replica's next run should. */
int64_t bucket_limit(const replica *r, int64_t rows);
/* How many rows to add to the batch that the replica has taken. */
int64_t bucket_fill(replica *r);
