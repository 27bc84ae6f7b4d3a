/* Answers MSG_RUN for one session: stacks the requests' inputs, runs them, and leaves the outputs
 * in the runner's arena. It belongs to the session's worker, and reuses its arrays for every run.
 */
#pragma once

#include "engine/session.h"

typedef struct batch batch;

/* `s` must be loaded. */
batch *batch_create(const engine *e, session *s);
void batch_destroy(batch *b);

/* Writes MSG_DONE to `reply`, or fails. */
bool batch_run(batch *b, message *request, buffer *reply, error *err);
