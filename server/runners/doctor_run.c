#include "server/runners/doctor_run.h"

#include "server/event/loop.h"
#include "server/runners/doctor_report.h"

#define PATIENCE (60 * SECOND)
#define LOOK_INTERVAL (25 * MILLISECOND)

static bool is_over(void *context) {
    const doctor_run *e = context;
    for (size_t p = 0; p < PROVIDER_COUNT; p++)
        if (!device_probe_is_over(&e->probes[p])) return false;
    return true;
}

static void abort_probes(doctor_run *e) {
    for (size_t p = 0; p < PROVIDER_COUNT; p++)
        device_probe_abort(&e->probes[p]);
}

static void forget_findings(doctor_run *e) {
    for (size_t p = 0; p < PROVIDER_COUNT; p++) {
        device_probe_free(&e->probes[p]);
        e->probes[p] = (device_probe){0};
    }
}

static void look(uv_timer_t *timer) {
    doctor_run *e = timer->data;
    if (clock_now() - e->started_at > PATIENCE) abort_probes(e);
    e->running = !is_over(e);
    if (e->running)
        timer_once(timer, look, LOOK_INTERVAL);
    else
        waiters_wake(&e->waiters);
}

static void begin(doctor_run *e, const device_set *s) {
    if (!e->timer) {
        e->timer = loop_new_timer(e);
        list_init(&e->waiters);
    }
    forget_findings(e);
    process_plan plan = s->cpu->family.plan;
    plan.config.role = ROLE_FULL_PROBE;
    for (provider_id p = 0; p < PROVIDER_COUNT; p++) {
        plan.config.provider = p;
        device_probe_start(&e->probes[p], &plan);
    }
    e->running = true;
    e->started_at = clock_now();
    timer_once(e->timer, look, LOOK_INTERVAL);
}

bool doctor_run_ask(doctor_run *e, const device_set *s, bool afresh) {
    if (!e->running && (afresh || !e->timer)) begin(e, s);
    return !e->running;
}

void doctor_run_put_json(buffer *out, const doctor_run *e, const device_set *s) {
    device_set view = *s;
    memcpy(view.probes, e->probes, sizeof view.probes);
    doctor_report_put_json(out, &view, NULL);
}

void doctor_run_close(doctor_run *e) {
    loop_free_handle(e->timer);
    abort_probes(e);
    loop_run_until(is_over, e, FOREVER);
    forget_findings(e);
}
