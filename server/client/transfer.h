/* One HTTP request and its answer, by libcurl, which also heeds the proxy variables. It blocks. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Keeps connections open from one transfer to the next. */
typedef struct http_client http_client;

/* Where a body goes. */
typedef struct sink {
    /* Keeps `data` at `offset`, which is `held`, or 0 when the server starts over. */
    bool (*store)(void *context, uint64_t offset, bytes data, error *err);
    void *context;
    uint64_t held;     /* bytes stored so far; only the rest is asked for */
    uint64_t expected; /* 0 if it is unknown */
} sink;

/* The headers that matter. Whatever is absent is empty or 0. */
typedef struct answer {
    long status;
    char *location; /* lasts until the next transfer */
    char error_code[32], etag[80], linked_etag[80];
    uint64_t length, linked_size, range_start, retry_after;
    bool may_pass; /* it failed in a way that another try may not */
} answer;

http_client *http_client_open(error *err);
/* Accepts NULL. */
void http_client_close(http_client *c);

/* GET, or HEAD if `body` is NULL. `token` may be NULL. It succeeds whatever the status, but stores
 * only the body of a 200 or a 206. */
bool transfer(http_client *c, const char *url, const char *token, sink *body, answer *out,
              error *err);
