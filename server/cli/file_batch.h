/* Takes a worklist through the server's own photo pipeline, with enough photos under way at once to
 * keep every core and device busy. */
#pragma once

#include "base/progress.h"
#include "server/cli/json_lines.h"
#include "server/cli/provenance.h"
#include "server/cli/worklist.h"
#include "server/tasks/vision/photo.h"

typedef struct file_batch {
    const worklist *list;
    photo_order order; /* without a file */
    const char *label; /* of the progress bar */
    json_lines *lines; /* NULL if the results are pictures */
    model *model;
    sha256 method; /* as pictures record it */
    size_t made, skipped, failed;

    /* Private. */
    request_core *core;
    size_t next, under_way;
    progress *progress;
} file_batch;

/* If every item has a refusal, so that no model is needed, reports them and returns true. */
bool file_batch_refuse_all(file_batch *c);

/* Runs the loop until all is done or a signal comes. What is then still with a runner ends when the
 * registry closes, so the batch must outlive that. */
void file_batch_run(file_batch *c, request_core *core);
