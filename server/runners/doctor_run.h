/* The doctor's thorough probe, made beside a server at work: children do it, the loop goes on, and
 * the findings are kept. Zeroed, it has not begun. */
#pragma once

#include "server/inference/request.h"
#include "server/runners/device_set.h"

typedef struct doctor_run {
    device_probe probes[PROVIDER_COUNT];
    bool running;
    uint64_t started_at;
    uv_timer_t *timer; /* NULL before the first */
    list waiters;
} doctor_run;

/* Goes on with `next` once there are findings: kept ones, unless `afresh`. Tasks that come while a
 * probe runs share it. */
void doctor_run_await(doctor_run *e, const device_set *s, bool afresh, task *t, task_step *next);
/* Those findings, and the state that the devices are in now. */
void doctor_run_put_json(buffer *out, const doctor_run *e, const device_set *s);
/* Runs the loop until its children are gone. No task may be waiting. */
void doctor_run_close(doctor_run *e);
