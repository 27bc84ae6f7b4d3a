/* Takes a worklist through the server's own photo pipeline, with enough photos under way at once to
 * keep every core and device busy. */
#pragma once

#include "base/progress.h"
#include "server/cli/worklist.h"
#include "server/tasks/vision/photo.h"

typedef struct file_batch {
    const worklist *list;
    model *model;
    photo_options options;
    size_t made, skipped, failed;

    /* Private. */
    request_core *core;
    size_t next, under_way;
    progress *progress;
} file_batch;

/* Reports the refused items and counts the finished. Whether any are left that need a model. */
bool file_batch_prepare(file_batch *c);

/* Runs the loop until all is done or a signal comes. What is then still with a runner ends when the
 * registry closes, so the batch must outlive that. */
void file_batch_run(file_batch *c, request_core *core);
