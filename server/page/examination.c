#include "server/page/examination.h"

#include "server/devices/checkup.h"
#include "server/loop.h"

#define PATIENCE (60 * SECOND)
#define LOOK_INTERVAL (25 * MILLISECOND)

static bool is_over(void *context) {
    const examination *e = context;
    for (size_t p = 0; p < PROVIDER_COUNT; p++)
        if (!survey_is_over(&e->surveys[p])) return false;
    return true;
}

static void abort_surveys(examination *e) {
    for (size_t p = 0; p < PROVIDER_COUNT; p++)
        survey_abort(&e->surveys[p]);
}

static void forget_findings(examination *e) {
    for (size_t p = 0; p < PROVIDER_COUNT; p++) {
        survey_free(&e->surveys[p]);
        e->surveys[p] = (survey){0};
    }
}

static void look(uv_timer_t *timer) {
    examination *e = timer->data;
    if (clock_now() - e->started_at > PATIENCE) abort_surveys(e);
    e->running = !is_over(e);
    if (e->running)
        timer_once(timer, look, LOOK_INTERVAL);
    else
        tasks_wake(&e->waiters);
}

static void begin(examination *e, const device_set *s) {
    if (!e->timer) {
        e->timer = loop_new_timer(e);
        list_init(&e->waiters);
    }
    forget_findings(e);
    process_plan plan = s->cpu->family.plan;
    plan.brief.mission = MISSION_SURVEY;
    for (provider_id p = 0; p < PROVIDER_COUNT; p++) {
        plan.brief.provider = p;
        survey_start(&e->surveys[p], &plan);
    }
    e->running = true;
    e->started_at = clock_now();
    timer_once(e->timer, look, LOOK_INTERVAL);
}

void examination_await(examination *e, const device_set *s, bool afresh, task *t, task_step *next) {
    if (!e->running && (afresh || !e->timer)) begin(e, s);
    if (e->running)
        task_wait(t, &e->waiters, next);
    else
        next(t);
}

void examination_put_json(buffer *out, const examination *e, const device_set *s) {
    device_set view = *s;
    memcpy(view.surveys, e->surveys, sizeof view.surveys);
    checkup_put_json(out, &view, NULL);
}

void examination_close(examination *e) {
    loop_free_handle(e->timer);
    abort_surveys(e);
    loop_run_until(is_over, e, FOREVER);
    forget_findings(e);
}
