/* A request's body. Binary tensors go from the socket straight to the arena in which the runner
 * will read them; everything else goes to the heap. */
#pragma once

#include "server/api/api.h"
#include "server/http/inflate.h"

#define SPLIT_HEADER "Inference-Header-Content-Length"
#define NO_SPLIT SIZE_MAX

typedef struct body {
    buffer text;  /* once settled, followed by JSON_PADDING NULs */
    bytes binary; /* what follows the split, in the arena */
    size_t split;

    /* Private. */
    shared_arena *arena;
    size_t arrived, limit;
    const char *limit_reason;
    encoding encoding;
    claim claim;
} body;

/* Refuses what the headers already condemn. Free `b` either way. */
bool body_open(body *b, api *a, const exchange *x, const route *r, error *err);
bool body_append(body *b, bytes piece, error *err);
void body_free(body *b);

/* Decompresses and splits a whole body, on any thread, at a cost for task_do(). */
size_t body_settling_cost(const body *b);
bool body_settle(body *b, error *err);

/* Claims what the body holds now, and `more`. */
bool body_claim(body *b, size_t more, error *err);
