/* Takes a worklist through the server's own photo pipeline, with enough photos under way at once to
 * keep every core and device busy. */
#pragma once

#include "server/cutout/worklist.h"
#include "server/progress.h"
#include "server/vision/photo.h"

typedef struct conveyor {
    const worklist *list;
    model *model;
    photo_options options;
    size_t made, skipped, failed;

    /* Private. */
    size_t next, under_way;
    list parcels;
    budget pixels;
    progress *progress;
} conveyor;

/* Reports the refused items and counts the finished. Whether any are left that need a model. */
bool conveyor_prepare(conveyor *c);

/* Runs the loop until all is done or a signal comes. What is then still with a runner ends when the
 * fleet closes, so the conveyor must outlive that. */
void conveyor_run(conveyor *c);
