/* The table of routes. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct call call;

enum {
    NEEDS_READY_MODEL = 1,
    RUNS_MODEL = 2 | NEEDS_READY_MODEL, /* and so counts in its statistics */
    TAKES_TENSORS = 4 | RUNS_MODEL,
};

typedef struct route {
    const char *method;
    const char *pattern; /* {model} stands for a name, and perhaps /versions/N */
    void (*handle)(call *c);
    unsigned traits;
} route;

/* Both are percent-encoded, and empty if absent. */
typedef struct route_match {
    bytes model, version;
} route_match;

/* Goes by the path alone: no two routes differ only in method. */
const route *route_find(const char *path, route_match *out, error *err);
bool route_check_method(const route *r, const char *method, error *err);

static inline bool route_is(const route *r, unsigned trait) {
    return (r->traits & trait) == trait;
}
