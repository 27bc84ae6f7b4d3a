/* The steps that copy an inference request's tensors from and to a client's shared memory. Inputs
 * are checked only once they are copied, since the client can rewrite the original. For the loop.
 */
#pragma once

#include "server/protocol/inference.h"

/* When the message has been read. It also finds where the outputs go, so that no run is wasted. */
void shared_tensors_fetch(request *r, inference *i, request_step *next);
/* When the job has run. Nothing is written unless every output fits its place. */
void shared_tensors_store(request *r, request_step *next);
