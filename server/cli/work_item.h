/* One photo that a command is to read, and where its result goes. It owns its texts. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

typedef struct work_item {
    char *input, *output;
    char *refusal; /* why it cannot be done, or NULL */
} work_item;

static inline void work_item_free(work_item *item) {
    free(item->input);
    free(item->output);
    free(item->refusal);
}
