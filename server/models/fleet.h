/* All the models and devices of one command, from the scan of the disk to the last runner's exit.
 */
#pragma once

#include "server/devices/device_set.h"
#include "server/models/queue.h"
#include "server/models/shelf.h"
#include "server/repository/snapshot.h"
#include "server/repository/watcher.h"

typedef enum fleet_purpose {
    FLEET_SERVES,   /* and so follows the repository, as --model-control-mode says */
    FLEET_INSPECTS, /* loads everything once */
    FLEET_HURRIES,  /* the same with no trial runs, for a command that would not gain by them */
} fleet_purpose;

struct fleet {
    const options *options;
    fleet_purpose purpose;
    arena *inputs;
    scheduler scheduler;
    device_set devices;
    bool has_devices, stopping;

    watcher watcher;
    snapshot_store snapshots;
    shelf **shelves; /* sorted by name */
    size_t shelf_count;
    error complaint; /* of the latest scan */

    list everyone;  /* every model, dismissed ones too */
    model **models; /* the ones that the outside sees: one for each name and version, in order */
    size_t model_count;
    list waiters; /* tasks that look again after each review */
    uv_timer_t *review, *housekeeping;
};

/* Finds the models in the options' paths. Close `f` either way. */
bool fleet_open(fleet *f, const options *o, fleet_purpose purpose, error *err);
/* Runs the loop until the devices are chosen and each model has loaded or failed, or a signal has
 * come. Fails if every model has. */
bool fleet_load(fleet *f, error *err);
/* Runs the loop until every runner has torn down and exited. False if one failed in doing so. */
bool fleet_close(fleet *f);

/* Has the shelves looked over before long. Call it when a model has changed its state. */
void fleet_review_soon(fleet *f);

/* The rest is in lookup.c. */

/* "" until a runner has started. */
const char *fleet_runtime_version(const fleet *f);
/* Of the selected versions. */
size_t fleet_count(const fleet *f, model_state state);
/* Whether all is well that should be, and if not, why. */
bool fleet_check_ready(const fleet *f, error *err);

shelf *fleet_find_shelf(const fleet *f, bytes name, error *err);
/* `version` is empty for the highest that is served. */
model *fleet_find(const fleet *f, bytes name, bytes version, error *err);
/* The name given by --default-model, or else that of the only model for cut-outs. */
const char *fleet_default_name(const fleet *f, error *err);
