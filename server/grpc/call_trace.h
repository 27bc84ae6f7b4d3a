/* A request's SERVER span, in OpenTelemetry's terms for gRPC. Each message of a stream has its own.
 * Both do nothing if tracing is off. */
#pragma once

#include "server/grpc/metadata.h"
#include "server/inference/request.h"
#include "server/protocol/rpc_status.h"

void grpc_trace_begin(request *r, const metadata *m);
void grpc_trace_end(const request *r, rpc_status status);
