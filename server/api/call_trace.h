/* A call's SERVER span, in OpenTelemetry's terms for HTTP. Both do nothing if tracing is off. */
#pragma once

#include "server/api/router.h"
#include "server/http/exchange.h"
#include "server/inference/request.h"

/* `to` is NULL if it has no route. */
void call_trace_begin(request *r, const exchange *x, const route *to);
/* Before the reply is handed to the exchange. */
void call_trace_reply(const request *r, const reply *answer);
