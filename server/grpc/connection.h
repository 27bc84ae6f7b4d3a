/* The gRPC connections of one I/O thread: when each reads and writes, how long it may take, and how
 * it ends. For that thread. */
#pragma once

#include "server/grpc/plan.h"

typedef struct h2_connections h2_connections;

/* Borrows `plan`. */
h2_connections *h2_connections_open(const grpc_plan *plan);
/* Takes over the descriptor. */
void h2_connections_add(h2_connections *all, client_socket *client);
void h2_connection_evict(client_socket *client, const error *why);

/* Stopping, in this order. From the first on, each connection ends after the calls that it has. */
void h2_connections_drain(h2_connections *all);
/* Fails each call that is still open. */
void h2_connections_abort(h2_connections *all);
void h2_connections_cut(h2_connections *all);
/* The main thread must have heard that all have left. */
void h2_connections_close(h2_connections *all);
