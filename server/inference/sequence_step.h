/* Runs one step of a sequence: gives a job its state and control inputs, and copies the state that
 * comes out. It changes no sequence, so a run can be repeated, or its result thrown away. */
#pragma once

#include "server/inference/request.h"

typedef struct sequence_step {
    const sequence_marks *marks;
    model *model; /* the loading that the sequence is on */
    state_store *store;
    /* The owner releases both. `before` is given, or NULL for the initial state. `after` stays NULL
     * for the last step. */
    sequence_state *before, *after;
} sequence_step;

/* Whether its model can take this job as a step. */
bool sequence_step_check(const job *j, const sequence_marks *marks, error *err);
/* Runs the request's first job. `step` must outlive the request. */
void sequence_step_run(request *r, sequence_step *step, request_step *next);
