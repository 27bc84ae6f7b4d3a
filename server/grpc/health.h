/* Whether the server is live and ready, as the inference service and gRPC's standard health service
 * ask it. For the main thread. */
#pragma once

#include "server/grpc/call.h"

#define INFERENCE_SERVICE "inference.GRPCInferenceService"

void rpc_live(grpc_request *r);
void rpc_ready(grpc_request *r);
void rpc_health_check(grpc_request *r);
void rpc_health_watch(grpc_request *r);

/* The Watch calls that are open. */
typedef struct health_watch health_watch;

health_watch *health_watch_open(const grpc_service *s);
/* Ends them, and any that come later, since they would hold up the exit. */
void health_watch_stop(health_watch *w);
/* It must be stopped. */
void health_watch_close(health_watch *w);
