/* The doctor's thorough probe, made beside a server at work: children do it, the loop goes on, and
 * the findings are kept. Zeroed, it has not begun. */
#pragma once

#include <uv.h>

#include "server/event/waiter.h"
#include "server/runners/device_set.h"

typedef struct doctor_run {
    device_probe probes[PROVIDER_COUNT];
    bool running;
    uint64_t started_at;
    uv_timer_t *timer; /* NULL before the first */
    list waiters;
} doctor_run;

/* Whether there are findings: kept ones, unless `afresh`. If not, wait among `waiters`. Those who
 * ask while a probe runs share it. */
bool doctor_run_ask(doctor_run *e, const device_set *s, bool afresh);
/* Those findings, and the state that the devices are in now. */
void doctor_run_put_json(buffer *out, const doctor_run *e, const device_set *s);
/* Runs the loop until its children are gone. Nobody may be waiting. */
void doctor_run_close(doctor_run *e);
