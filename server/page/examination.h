/* The doctor's thorough survey, made beside a server at work: children do it, the loop goes on, and
 * the findings are kept. Zeroed, it has not begun. */
#pragma once

#include "server/devices/device_set.h"
#include "server/task.h"

typedef struct examination {
    survey surveys[PROVIDER_COUNT];
    bool running;
    uint64_t started_at;
    uv_timer_t *timer; /* NULL before the first */
    list waiters;
} examination;

/* Goes on with `next` once there are findings: kept ones, unless `afresh`. Tasks that come while a
 * survey runs share it. */
void examination_await(examination *e, const device_set *s, bool afresh, task *t, task_step *next);
/* Those findings, and the state that the devices are in now. */
void examination_put_json(buffer *out, const examination *e, const device_set *s);
/* Runs the loop until its children are gone. No task may be waiting. */
void examination_close(examination *e);
