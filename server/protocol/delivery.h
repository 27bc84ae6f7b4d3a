/* A request's last step, whatever its transport: what its reply is charged, and for how long. For
 * the loop. */
#pragma once

#include "server/http/reply.h"
#include "server/inference/request.h"

/* Has the request succeed, and calls `send`, which must take over what `out` holds. One that runs a
 * model must have waited for room for its reply; any other fails here if there is none. */
void deliver_reply(request *r, reply *out, request_step *send);
