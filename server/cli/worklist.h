/* Which photos `inferd cutout` reads, and where each result goes. */
#pragma once

#include <string.h>

#include "base/error.h"
#include "server/cli/work_item.h"

#define STANDARD_STREAM "-"

static inline bool is_standard_stream(const char *path) {
    return strcmp(path, STANDARD_STREAM) == 0;
}

typedef struct worklist {
    work_item *items;
    size_t count;
} worklist;

typedef struct worklist_order {
    const char *const *inputs;
    size_t input_count;
    const char *output; /* a folder, a file, STANDARD_STREAM, or NULL for beside each input */
    const char *suffix; /* such as "_nbg.png" */
    bool overwrite;
} worklist_order;

/* Fails only for wrong usage; a bad input is an item with a refusal. Free `out` either way. */
bool worklist_make(const worklist_order *order, worklist *out, error *err);
void worklist_free(worklist *w);
