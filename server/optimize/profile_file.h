/* Sums up, by operator, the trace that ONNX Runtime writes of a session's runs. */
#pragma once

#include "base/buffer.h"

typedef struct operator_time {
    char *name;
    uint64_t calls, microseconds; /* without those of the subgraphs that it runs */
    bool ran_on_cpu;              /* at least once */
} operator_time;

typedef struct operator_times {
    operator_time *items; /* the slowest first */
    size_t count;
    uint64_t runs, microseconds; /* of whole runs */
} operator_times;

/* Leaves out the first run, which allocates and plans. `text` is changed. Free `out` even if this
 * fails. */
bool profile_file_read(buffer *text, operator_times *out, error *err);
void operator_times_free(operator_times *t);
