/* A request's line and headers: their limits, and what they say of the body. */
#pragma once

#include "server/http/connection.h"

/* The texts point into the request. */
typedef struct head {
    uint64_t length;
    bool expects_continue;
    const char *request_id; /* NULL unless the client sent a sane one */
    bytes traceparent;
} head;

/* Returns 0, or the status with which to refuse the request and close the connection. */
unsigned head_read(const connection *c, const char *version, head *out, error *err);
