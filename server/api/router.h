/* Finds a request's route in a table, which ends with a zeroed row. */
#pragma once

#include "config/image_settings.h"
#include "server/api/dialect.h"

typedef struct call call;

#define MODEL "{model}"

enum {
    NEEDS_READY_MODEL = 1,
    RUNS_MODEL = 2 | NEEDS_READY_MODEL, /* and so counts in its statistics */
    TAKES_TENSORS = 4 | RUNS_MODEL,
    CHANGES_STATE = 0x80,         /* and so is not for pages of other origins */
    IS_PUBLIC = 0x100,            /* needs no API key */
    IS_PROBE = 0x200 | IS_PUBLIC, /* answers even beyond --max-connections */
};

typedef struct route {
    const char *method;
    const char *pattern; /* {model} stands for a name, and perhaps /versions/N; others for any */
    void (*handle)(call *c);
    unsigned traits;
    image_task task;
    dialect dialect; /* of its errors */
} route;

/* Each is percent-encoded, and empty if absent. */
typedef struct route_match {
    bytes model, version, other;
} route_match;

/* Also fails for a path that other methods have; route_put_methods() lists those. */
const route *route_find(const route *routes, const char *method, const char *path, route_match *out,
                        error *err);
void route_put_methods(buffer *out, const route *routes, const char *path);
/* That of the path, whatever the method. */
dialect route_dialect(const route *routes, const char *path);

static inline bool route_is(const route *r, unsigned trait) {
    return (r->traits & trait) == trait;
}
