/* The Server-Timing header: where a request's time went, from its whole body to its reply. */
#pragma once

#include "server/http/reply.h"
#include "server/scheduler/job.h"

/* Adds nothing unless the job has run. */
void timing_add_header(reply *r, uint64_t received_at, const job *j);
