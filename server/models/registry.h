/* All the models and devices of one command, from the scan of the disk to the last runner's exit.
 */
#pragma once

#include "server/models/step_set.h"
#include "server/models/version_set.h"
#include "server/repository/snapshot.h"
#include "server/repository/watcher.h"
#include "server/runners/device_set.h"

typedef enum registry_purpose {
    REGISTRY_SERVES,   /* and so follows the repository, as --model-control-mode says */
    REGISTRY_INSPECTS, /* loads everything once */
    REGISTRY_HURRIES,  /* the same with no trial runs, for a command that would not gain by them */
} registry_purpose;

typedef struct registry {
    const options *options;
    registry_purpose purpose;
    const pipeline_examiner *const *examiners; /* for each kind of pipeline; or NULL there */
    shared_arena *inputs;
    scheduler scheduler;
    device_set devices;
    bool has_devices;
    bool is_loading; /* a model that was there at the start has neither loaded nor failed */

    watcher watcher;
    snapshot_store snapshots;
    background_work removal; /* of the snapshots */
    version_set **sets;      /* sorted by name */
    size_t set_count;
    error complaint; /* of the latest scan */

    model_host host;
    model **models; /* the ones that the outside sees: one for each name and version, in order */
    size_t model_count;
    list waiters; /* that look again after each review */
    uv_timer_t *review, *housekeeping;
} registry;

/* Runs the loop until the models in the options' paths are found, or a signal has come. Close `reg`
 * either way. */
bool registry_open(registry *reg, const options *o, registry_purpose purpose, error *err);
/* Runs the loop until the devices are chosen and each model has loaded or failed, or a signal has
 * come. Fails if every model has. */
bool registry_load(registry *reg, const pipeline_examiner *const *examiners, error *err);
/* Runs the loop until every runner has torn down and exited. False if one failed in doing so.
 * A server's does not wait long for a disk. If background work is left, that still uses `reg`,
 * nothing has been freed, and the process must end where it stands. */
bool registry_close(registry *reg);

/* Has the version sets looked over before long. Call it when a model has changed its state. */
void registry_review_soon(registry *reg);

/* These are in pipelines.c. */

/* Has each pipeline follow its steps. Returns whether the version sets need another review. */
bool registry_review_pipelines(registry *reg);
/* For shutting down. */
void registry_release_steps(registry *reg);
/* The steps of a pipeline that has been loaded or tried, at every depth. The caller frees `items`.
 */
set_list registry_list_steps(const registry *reg, const version_set *s);
/* Counts the steps of every such pipeline as used. */
void registry_note_steps_used(const registry *reg, uint64_t now);
/* For a pipeline that is no longer wanted: unloads the steps that were loaded for it alone. */
void registry_unload_steps(const registry *reg, const version_set *s);

/* The rest is in lookup.c. */

/* "" until a runner has started. */
const char *registry_runtime_version(const registry *reg);
/* Of the selected versions. */
size_t registry_count(const registry *reg, model_state state);
/* Whether all is well that should be, and if not, why. */
bool registry_check_ready(const registry *reg, error *err);

version_set *registry_find_versions(const registry *reg, bytes name, error *err);
/* The same for a name in a request, which Triton's clients expect to fail in its words. */
version_set *registry_find_requested(const registry *reg, bytes name, error *err);
/* The only model, leaving aside the steps that a pipeline has brought with it; or NULL. */
version_set *registry_only_set(const registry *reg);
/* `version` is empty for the highest that is served. */
model *registry_find(const registry *reg, bytes name, bytes version, error *err);
/* Whether it is ready. One that is loaded on demand is as good as that. */
bool registry_check_model(const registry *reg, bytes name, bytes version, error *err);

/* Each names the model for a route that names none. */

/* What the route needs of it. */
typedef struct model_need {
    bool (*fits)(const model_info *m, int task);
    int task;
    const char *none, *several; /* the errors */
} model_need;

/* --default-model, unless that is known not to fit; or else the only one that does. */
const char *registry_fitting_name(const registry *reg, const model_need *need, error *err);
/* --default-model, or else the only model. */
const char *registry_only_name(const registry *reg, error *err);
/* The same, or else the only model for cut-outs. */
const char *registry_default_name(const registry *reg, error *err);
