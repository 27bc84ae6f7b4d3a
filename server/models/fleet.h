/* All the models and devices of one command, from the scan of the disk to the last runner's exit.
 */
#pragma once

#include "server/devices/device_set.h"
#include "server/models/queue.h"

struct fleet {
    const options *options;
    arena *inputs;
    uv_timer_t *housekeeping;
    scheduler scheduler;
    bool stopping;
    bool skips_trials; /* for a command, which would wait longer for them than it could gain */

    device_set devices;

    source_list sources;
    model **models; /* sorted by name */
    size_t model_count;
    size_t unsettled, failed; /* models that are still loading, and that could not */
};

/* Finds the models in the options' paths. Close `f` either way. */
bool fleet_open(fleet *f, const options *o, error *err);
/* Runs the loop until the devices are chosen and each model has loaded or failed, or a signal has
 * come. Fails if no model can ever be ready. */
bool fleet_load(fleet *f, error *err);
/* Runs the loop until every runner has torn down and exited. False if one failed in doing so. */
bool fleet_close(fleet *f);

/* "" until a runner has started. */
const char *fleet_runtime_version(const fleet *f);
/* Whether every model is ready, and if not, why. */
bool fleet_check_ready(const fleet *f, error *err);

/* --default-model, or else the only model for cut-outs. */
model *fleet_default_model(const fleet *f, error *err);
/* `version` is empty for the served one. */
model *fleet_find(const fleet *f, bytes name, bytes version, error *err);
