/* Runs a request's first job: whole, or in parts if it has more rows than a batch and would hold
 * the model for long. Others then go between the parts, and the rows come back in order. An
 * ensemble's goes through its steps, and a sequence's waits for its turn. */
#pragma once

#include "server/inference/request.h"

void request_run(request *r, request_step *next);
