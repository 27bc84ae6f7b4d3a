/* A request with no client and no model, for a reader to charge. */
#pragma once

#include "server/inference/request.h"

/* The first call opens the loop and the core, which keeps its `limits`. End `r` by failing it. */
request_core *begin_lone_request(request *r, const options *limits);
