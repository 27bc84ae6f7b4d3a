/* Turns --device into devices that are proved to work, or into the reason why there are none. */
#pragma once

#include "config/options.h"
#include "server/devices/device.h"
#include "server/devices/survey.h"

typedef struct device_set {
    const options *options;
    arena *inputs;
    survey surveys[PROVIDER_COUNT];

    device **all; /* every one that was tried, and the CPU first */
    size_t count;
    device *cpu;
    provider_id chosen; /* its devices that have no failure are the ones in use */
    buffer why_cpu;     /* if `auto` took it */
} device_set;

void devices_init(device_set *s, const options *o, arena *inputs);
/* Runs the loop. A `thorough` choice surveys every provider in full, for the doctor. */
bool devices_choose(device_set *s, bool thorough, error *err);

/* Logs what was chosen, and why. */
void devices_announce(device_set *s);

static inline bool devices_use(const device_set *s, const device *d) {
    return d->provider == s->chosen && d->failure.kind == ERR_NONE;
}

/* Runs the loop until every runner has torn down and exited. False if one failed in doing so. */
bool devices_stop(device_set *s);
void devices_free(device_set *s);
