/* A request's body, charged as it arrives. Binary tensors go from the socket straight to the arena
 * in which the runner will read them; everything else goes to the heap. */
#pragma once

#include "server/api/router.h"
#include "server/http/exchange.h"
#include "server/http/inflate.h"
#include "server/inference/request.h"

#define SPLIT_HEADER "Inference-Header-Content-Length"
#define NO_SPLIT SIZE_MAX

typedef struct body {
    buffer text;  /* once settled, followed by JSON_PADDING NULs */
    bytes binary; /* what follows the split, in the arena */
    size_t split;

    /* Private. */
    request *request;
    shared_arena *arena;
    uint64_t declared;
    size_t arrived, charged, limit;
    const char *limit_reason;
    body_encoding encoding;
} body;

/* Refuses what the headers already condemn. Free `b` either way. */
bool body_open(body *b, request *r, const exchange *x, const route *to, error *err);
bool body_append(body *b, bytes piece, error *err);
/* It stays charged, until the request's charge is set anew. */
void body_free(body *b);

/* Decompresses and splits a whole body, on any thread, at a cost for request_do(). */
size_t body_settling_cost(const body *b);
bool body_settle(body *b, error *err);
/* Frees and refunds the text, on any thread. */
void body_drop_text(body *b);
