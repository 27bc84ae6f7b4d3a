/* A call's SERVER span, in OpenTelemetry's terms for HTTP. Both do nothing if tracing is off. */
#pragma once

#include "server/api/call.h"

void call_trace_begin(call *c);
/* Before the reply is handed to the exchange. */
void call_trace_reply(const call *c, const reply *r);
