/* Takes lines through the server's own text tasks, many in each request so that they share batches,
 * and prints their results in order. */
#pragma once

#include "base/progress.h"
#include "server/cli/json_lines.h"
#include "server/cli/text_lines.h"
#include "server/tasks/text/texts.h"

typedef struct text_batch {
    const text_lines *input;
    text_order order; /* without items */
    size_t top;       /* of the classes; 0 for all */
    json_lines output;
    size_t made, failed, truncated;

    /* Private. */
    model *model;
    request_core *core;
    size_t next, under_way;
    uint8_t *turns; /* for each line */
    progress *progress;
} text_batch;

/* Runs the loop until all is done or a signal comes. What is then still with a runner ends when the
 * registry closes, so the batch must outlive that. */
void text_batch_run(text_batch *b, model *m, request_core *core);
