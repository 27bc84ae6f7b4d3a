/* Has the requests of a sequence take turns, in the order of their arrival. A request keeps its
 * turn until it has its answer, and only its success replaces the state: so whatever fails, in an
 * ensemble's later step too, has not been applied. On the loop. */
#pragma once

#include "server/inference/request.h"

/* For examples: a member of a request's JSON that makes it a whole sequence. */
#define LONE_STEP_PARAMETERS                                                                       \
    "\"parameters\":{\"sequence_id\":1,\"sequence_start\":true,\"sequence_end\":true}"

/* Whether it is a model with sequence_batching, or an ensemble with one among these steps. */
bool takes_sequences(const model *m, const step_set *steps);
/* For a route that takes `what`, such as "records", and so cannot name a sequence. For any thread.
 */
bool sequence_check_stateless(const request *r, const char *what, error *err);

/* For a request that has arrived whole, and has its model. Those that come after it then wait for
 * it to be read, since it may be of their sequence. */
void sequence_note_arrival(request *r);
/* For its reader to fill in. NULL unless it takes sequences. */
sequence_marks *sequence_marks_of(request *r);

/* For a client's request that has been read. Calls `run` when its turn has come, at each model that
 * keeps a state for it. */
void sequence_await_turn(request *r, request_runner *run, request_step *next);
/* For that request, or a step of it, if its own model is one of those. */
void sequence_run(request *r, request_step *next);
