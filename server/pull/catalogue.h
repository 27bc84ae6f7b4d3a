/* The models that can be pulled by name: those of catalogue.json, which is built in, and those of
 * the user's own catalogue. */
#pragma once

#include <jansson.h>

#include "server/pull/sha256.h"

enum { MOST_PULLED_STEPS = 3 };

/* Everything that it points to belongs to the catalogue. */
typedef struct catalogue_entry {
    const char *name, *task, *summary, *licence;
    bool non_commercial;
    bool untried;       /* nobody is known to have pulled it from its source and run it */
    const char *source; /* a URL, an hf: reference, or NULL for a pipeline */
    uint64_t size;      /* a pipeline's is that of its steps */
    sha256 sum;
    json_t *settings; /* for inferd.json, or NULL */
    /* The entries that a pipeline's settings name, in the catalogue's order. */
    const struct catalogue_entry *steps[MOST_PULLED_STEPS];
    size_t step_count;
} catalogue_entry;

typedef struct catalogue {
    catalogue_entry *entries;
    size_t count;
    json_t *root;
} catalogue;

/* The entries of `own_file`, which may be NULL, replace built-in ones of the same name. Free `out`
 * whether this succeeds or not. */
bool catalogue_read(const char *own_file, catalogue *out, error *err);
void catalogue_free(catalogue *c);

/* ERR_NOT_FOUND, suggesting the nearest name, if there is none. */
const catalogue_entry *catalogue_find(const catalogue *c, const char *name, error *err);
