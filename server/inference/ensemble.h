/* Runs a request to an ensemble. Each step is a child request to its model, begun as soon as its
 * own inputs exist, so it is queued, batched, cut into parts and counted like any other. */
#pragma once

#include "server/inference/request.h"

/* Takes the inputs of the request's first job, and leaves the outputs there. `run_child` is given
 * each child, and may be given one that is to an ensemble in turn. */
void ensemble_start(request *r, request_runner *run_child, request_step *next);
