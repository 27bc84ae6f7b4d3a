/* What ties a request to the logs of its client and of the proxies on its way. */
#pragma once

#include "base/buffer.h"

/* Whether a client's X-Request-Id is fit to be echoed and logged. */
bool request_id_is_sane(bytes id);

/* Makes ids that do not repeat, with no system call after the first. */
typedef struct id_source {
    uint64_t state;
} id_source;

enum { MADE_ID_SIZE = 16 };

void id_source_init(id_source *s);
void id_source_next(id_source *s, char out[MADE_ID_SIZE + 1]);

typedef struct trace_context {
    bytes trace_id, parent_id;
} trace_context;

/* Reads W3C's `traceparent`, and points into it. Both are empty unless it is valid. */
trace_context trace_context_of(bytes header);
