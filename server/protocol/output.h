/* The outputs of a job that has run, as the client asked for them: as they are, or as Triton's
 * classification extension words them. `n` counts the job's outputs. For any thread. */
#pragma once

#include "server/protocol/inference.h"

/* How much output_make() may put in its storage: 0 unless it classifies. */
size_t output_most_made(const inference *i, size_t n);
/* `out` points into the job's outputs, or into `storage`, which must be empty. */
bool output_make(const inference *i, size_t n, buffer *storage, tensor *out, error *err);
