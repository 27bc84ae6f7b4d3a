/* What a short-lived runner found out about one provider. Asking a child means that a broken driver
 * cannot hurt the front. */
#pragma once

#include "server/runners/process.h"

typedef struct device_probe {
    finding *findings;
    size_t finding_count;
    hardware *hardware;
    size_t hardware_count;

    /* Private. */
    process *process; /* NULL once it is over */
    bool complete;
} device_probe;

/* `s` must be zeroed, and stay where it is. */
void device_probe_start(device_probe *s, const process_plan *plan);
bool device_probe_is_over(const device_probe *s);
/* Kills its runner, for not answering. */
void device_probe_abort(device_probe *s);
void device_probe_free(device_probe *s);

/* The first problem, or NULL if the provider is usable. */
const finding *device_probe_problem(const device_probe *s);
