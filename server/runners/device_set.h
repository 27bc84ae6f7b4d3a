/* The devices of one command, and what the probes found. choose_devices.h fills it. */
#pragma once

#include "config/options.h"
#include "server/runners/device.h"
#include "server/runners/device_probe.h"

typedef struct device_set {
    const options *options;
    shared_arena *inputs;
    device_probe probes[PROVIDER_COUNT];

    device **all; /* every one that was tried, and the CPU first */
    size_t count;
    device *cpu;
    provider_id chosen; /* its devices that have no failure are the ones in use */
    buffer why_cpu;     /* if `auto` took it */
} device_set;

void devices_init(device_set *s, const options *o, shared_arena *inputs);
device *devices_add(device_set *s, provider_id provider, const hardware *h);
process_plan devices_plan(const device_set *s, runner_role what, provider_id provider);
/* Whether no probe is under way. */
bool devices_are_probed(const device_set *s);

static inline bool devices_use(const device_set *s, const device *d) {
    return d->provider == s->chosen && d->failure.kind == ERR_NONE;
}

/* Runs the loop until every runner has torn down and exited. False if one failed in doing so. */
bool devices_stop(device_set *s);
void devices_free(device_set *s);
