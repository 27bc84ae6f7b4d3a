/* The outputs of one run, where the runner left them. The requests of a batch share one, and the
 * last to let go frees its place. Any thread may read it. */
#pragma once

#include "server/runners/process.h"

typedef struct run_times {
    uint64_t input, run, output;
} run_times;

typedef struct outcome {
    size_t references;
    process *process;
    run_times times;
    size_t count;
    tensor outputs[];
} outcome;

/* Reads a MSG_DONE with `count` outputs. NULL if it is garbled. */
outcome *outcome_read(message *m, process *p, size_t count);
outcome *outcome_retain(outcome *o);
/* Accepts NULL. */
void outcome_release(outcome *o);
