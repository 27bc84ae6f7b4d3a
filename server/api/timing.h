/* The Server-Timing header: where a request's time went, from its whole body to its reply. */
#pragma once

#include "server/http/reply.h"
#include "server/inference/request.h"

/* Adds nothing unless its job has run. */
void timing_add_header(reply *r, const request *timed);
