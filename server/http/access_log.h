/* A line of the log for each request. It never holds a query, a body or a key. */
#pragma once

#include <sys/socket.h>

#include "base/buffer.h"
#include "base/error.h"

typedef struct access_record {
    const struct sockaddr *client;
    const char *method, *path, *user_agent; /* each may be NULL */
    const char *request_id;
    bytes traceparent;
    unsigned status;         /* for gRPC, what REST would have answered */
    const char *grpc_status; /* or NULL */
    uint64_t received, sent, duration;
    bool cut_short; /* the client did not get all of the reply */
} access_record;

void access_log_write(const access_record *r);
/* For debugging, and so whether or not there is an access log. */
void access_log_failure(const access_record *r, const error *err);
