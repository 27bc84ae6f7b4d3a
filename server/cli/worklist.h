/* Which photos a command reads, and where each result goes. */
#pragma once

#include "config/image_settings.h"
#include "server/cli/input_file.h"
#include "server/cli/work_item.h"

typedef struct worklist {
    work_item *items;
    size_t count;
    bool may_keep; /* a result that is already there, if it is right */
} worklist;

typedef struct worklist_order {
    image_task task;
    const char *const *inputs;
    size_t input_count;
    const char *output; /* a folder, a file, STANDARD_STREAM, or NULL for beside each input */
    const char *suffix; /* such as "_nbg.png"; NULL if the results are no files */
    bool overwrite;
} worklist_order;

/* Fails only for wrong usage; a bad input is an item with a refusal. Free `out` either way. */
bool worklist_make(const worklist_order *order, worklist *out, error *err);
void worklist_free(worklist *w);
