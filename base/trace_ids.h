/* The ids by which requests are followed from one service to the next. */
#pragma once

#include "base/buffer.h"

/* Makes ids that do not repeat, with no system call after the first. For one thread. */
typedef struct id_source {
    uint64_t state;
} id_source;

enum { MADE_ID_SIZE = 16 };

void id_source_init(id_source *s);
/* Never 0. */
uint64_t id_source_draw(id_source *s);
void id_source_next(id_source *s, char out[MADE_ID_SIZE + 1]);

typedef struct trace_context {
    bytes trace_id, parent_id;
    bool is_sampled;
} trace_context;

/* Reads W3C's `traceparent`, and points into it. Both ids are empty unless it is valid. */
trace_context trace_context_of(bytes header);
