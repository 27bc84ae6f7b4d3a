/* What the connections of a gRPC server are told by its owner. It never changes, so any thread may
 * read it. */
#pragma once

#include "server/grpc/relay.h"

enum { MOST_STREAMS = 256 };

typedef struct grpc_plan {
    const options *options;
    const grpc_method *methods;
    const call_events *events;
    void *service;

    message_terms tensors, others;
    share *connections;       /* pays for what a connection holds beyond CONNECTION_MEMORY */
    size_t window;            /* how much a client may send ahead on a stream */
    size_t most_requests;     /* of one stream, that are not yet answered... */
    size_t most_stream_bytes; /* ...and how much those may be expected to hold */

    _Atomic uint64_t *responses; /* RPC_STATUS_LIMIT counters */
} grpc_plan;
