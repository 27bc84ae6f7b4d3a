/* A place where models run: its shared runner, and its count of runs. */
#pragma once

#include "server/runners/runner.h"

typedef struct device {
    char name[32];
    size_t index; /* in its set */
    provider_id provider;
    hardware hardware;
    error failure; /* why it was tried and turned down; else of kind ERR_NONE */

    runner_family family;
    runner *shared; /* holds every model that has not shown itself a danger; NULL until needed */
    size_t slots;   /* how many runs keep it busy */
    size_t running;
    uint64_t runs;
} device;

static inline bool device_is_cpu(const device *d) {
    return d->provider == PROVIDER_CPU;
}

/* The shared runner, which is started if need be. */
runner *device_runner(device *d);
