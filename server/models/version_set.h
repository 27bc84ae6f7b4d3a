/* Everything under one name: the versions that are on disk, the models that serve them, and those
 * that are to. A model that serves is let go only when what replaces it is warm. */
#pragma once

#include "server/models/model.h"

typedef struct model_version {
    int64_t number;
    bool on_disk;
    model_source source; /* of the latest scan, if it is on disk */
    model *serving;
    model *coming; /* is loading, or has failed */
} model_version;

typedef struct version_set {
    model_host *host;
    char *name;
    model_version *versions; /* from the highest down; each is on disk, or has a model */
    size_t count, on_disk_count;
    uint64_t missing_since;
    bool held; /* its files are out of sight rather than removed, so its models stay */

    bool wanted;         /* it is to be loaded */
    bool required;       /* it was wanted at the start, so readiness waits for it */
    bool proven;         /* all its selected versions have been served at once */
    bool is_only_a_step; /* it is wanted because a pipeline was */
    uint64_t used_at;
    uint64_t awaited_scan; /* a request to load it is waiting for the scan with this number */
    char *config;          /* that the latest such request gave, for scans to use; or NULL */

    /* The registry's: where it was last seen. */
    size_t root;
    uint64_t root_identity;
} version_set;

typedef struct set_list {
    version_set **items;
    size_t count;
} set_list;

// NOLINTBEGIN(*-macro-parentheses): `v` is declared
#define EACH_VERSION(s, v)                                                                         \
    for (model_version *v = (s)->versions; v < (s)->versions + (s)->count; v++)
// NOLINTEND(*-macro-parentheses)

/* The model that the outside sees, or NULL. */
static inline model *version_shown(const model_version *v) {
    return v->serving ? v->serving : v->coming;
}

/* Why its latest load failed, or NULL. Earlier files may still be served. */
const error *version_failure(const model_version *v);

version_set *version_set_create(model_host *host, const char *name);
/* Its models are dismissed. */
void version_set_destroy(version_set *s);

/* Takes over the sources of a scan. Unless `at_once`, one counts when two scans have seen it alike.
 */
void version_set_update(version_set *s, model_source *sources, size_t count, bool at_once);
/* Starts, promotes and dismisses models to match. Returns whether another scan is needed soon. */
bool version_set_review(version_set *s);
/* Has it loaded, and what has failed tried again. */
void version_set_ask(version_set *s);
void version_set_ask_as_step(version_set *s);

/* The one that serves that version, or else the one that is to. `version` is empty for the highest.
 */
model *version_set_find(const version_set *s, bytes version);

/* Whether every selected version is served as it is on disk, or has failed. */
bool version_set_is_settled(const version_set *s);
/* The first such failure, or NULL. */
const error *version_set_failure(const version_set *s);

#define SETTLE_TIME (150 * MILLISECOND)
