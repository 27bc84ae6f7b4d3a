/* The outputs of one run, where the runner left them. The requests of a batch share one, and the
 * last to let go frees its place. Any thread may read it. */
#pragma once

#include "server/runners/process.h"

typedef struct outcome {
    size_t references;
    process *process;
    run_times times;
    run_path path;
    bool asks_for_tuning;
    size_t count;
    tensor outputs[];
} outcome;

/* Reads a MSG_DONE with `count` outputs. NULL if it is garbled. */
outcome *outcome_read(message *m, process *p, size_t count, bool as_best_scores);
outcome *outcome_retain(outcome *o);
/* Accepts NULL. */
void outcome_release(outcome *o);
