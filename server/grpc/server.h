/* The gRPC server, as its owner on the main thread sees it. It is laid out in two halves:
 *
 *     I/O threads   connection ─► session ─► stream ─► inflow, outflow      bytes and time
 *                                               │ relay
 *     main thread                              call ─► the handlers         requests of the core's
 */
#pragma once

#include "server/access/credentials.h"
#include "server/http/admission.h"
#include "server/inference/request.h"

typedef struct grpc_server grpc_server;

/* What it shares with REST. All of it is borrowed. */
typedef struct grpc_shared {
    request_core *core;
    const credentials *credentials;
    connection_limit *connections;
    const bool *is_draining;
    _Atomic uint64_t *responses; /* RPC_STATUS_LIMIT counters */
} grpc_shared;

/* Takes over `listener`. */
grpc_server *grpc_open(int listener, const grpc_shared *given);

/* Stopping, in this order. Each accepts NULL. */

/* Takes no more connections, and ends each open one after the calls that it has. */
void grpc_stop_accepting(grpc_server *s);
bool grpc_is_drained(const grpc_server *s);
/* Fails the calls that are left, and runs the loop briefly to let their clients hear of it. */
void grpc_close(grpc_server *s);
/* Once the last request has been freed. */
void grpc_free(grpc_server *s);
