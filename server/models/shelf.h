/* Everything under one name: the versions that are on disk, the models that serve them, and those
 * that are to. A model that serves is let go only when what replaces it is warm. */
#pragma once

#include "server/models/model.h"

typedef struct shelf {
    fleet *fleet;
    char *name;
    model_source *sources; /* of the latest scan, from the highest version down */
    size_t source_count;
    uint64_t missing_since;
    list models; /* from the highest version down */

    bool wanted;   /* it is to be loaded */
    bool required; /* it was wanted at the start, so readiness waits for it */
    bool proven;   /* all its selected versions have been served at once */
    uint64_t used_at;
    uint64_t awaited_scan; /* a request to load it is waiting for the scan with this number */
} shelf;

shelf *shelf_create(fleet *f, const char *name);
/* Its models are dismissed. */
void shelf_destroy(shelf *s);

/* Takes over the sources of a scan. Unless `at_once`, one counts when two scans have seen it alike.
 */
void shelf_update(shelf *s, model_source *sources, size_t count, bool at_once);
/* Starts, promotes and dismisses models to match. Returns whether another scan is needed soon. */
bool shelf_review(shelf *s);
/* Has it loaded, and what has failed tried again. */
void shelf_ask(shelf *s);

/* The one that serves that version, or else the one that is to. `version` is empty for the highest.
 */
model *shelf_find(const shelf *s, bytes version);
/* The model that is loading, or has failed, to replace `m`; or NULL. */
const model *shelf_successor(const shelf *s, const model *m);

/* Whether every selected version is served as it is on disk, or has failed. */
bool shelf_is_settled(const shelf *s);
/* The first such failure, or NULL. */
const error *shelf_failure(const shelf *s);

#define SETTLE_TIME (150 * MILLISECOND)
