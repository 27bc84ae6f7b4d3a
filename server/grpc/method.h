/* One row of the table of RPCs, which ends with a zeroed one. For any thread. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/util.h"

struct grpc_request;

enum {
    METHOD_RUNS_MODEL = 1,   /* its messages are ModelInferRequests */
    METHOD_GIVES_STREAM = 2, /* and so may last beyond --timeout */
    METHOD_TAKES_STREAM = 4 | METHOD_GIVES_STREAM,
    METHOD_IS_PROBE = 8, /* needs no API key, and answers even beyond --max-connections */
};

typedef struct grpc_method {
    const char *path;
    /* On the main thread, for each message. It must end the request. */
    void (*handle)(struct grpc_request *r);
    const ProtobufCMessageDescriptor *takes, *gives; /* unless it runs a model */
    unsigned traits;
} grpc_method;

static inline bool method_is(const grpc_method *m, unsigned trait) {
    return (m->traits & trait) == trait;
}
