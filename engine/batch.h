/* Answers MSG_RUN for one session: runs the requests' inputs by the best path that their shapes
 * have, and leaves the outputs in the runner's arena. It belongs to the session's worker, and
 * reuses its arrays for every run. */
#pragma once

#include "engine/tuner.h"

typedef struct batch batch;

/* The session must be loaded. */
batch *batch_create(tuner *t);
void batch_destroy(batch *b);

/* Writes MSG_DONE to `reply`, or fails. */
bool batch_run(batch *b, message *request, buffer *reply, error *err);
