#include "server/runners/device_probe.h"

#include <stdlib.h>

static void add_finding(device_probe *s, finding f) {
    s->findings = xrealloc(s->findings, s->finding_count + 1, sizeof f);
    s->findings[s->finding_count++] =
        (finding){f.level, xstrdup(f.topic), xstrdup(f.text), xstrdup(f.looked), xstrdup(f.cure)};
}

static void add_failure(device_probe *s, const char *text) {
    add_finding(s, (finding){FINDING_PROBLEM, "probe", text, "", ""});
}

static bool on_message(void *owner, message *m) {
    device_probe *s = owner;
    if (m->kind == MSG_FINDING) {
        finding f;
        finding_get(m, &f);
        if (message_done(m)) add_finding(s, f);
    } else if (m->kind == MSG_HARDWARE) {
        s->hardware = xrealloc(s->hardware, s->hardware_count + 1, sizeof *s->hardware);
        hardware_get(m, &s->hardware[s->hardware_count]);
        s->hardware_count += message_done(m);
    } else if (m->kind == MSG_STARTED) {
        s->complete = true;
        process_stop(s->process);
        return true;
    }
    return message_done(m);
}

static void on_ended(void *owner, const process_end *end) {
    device_probe *s = owner;
    s->process = NULL;
    if (s->complete) return;
    char *text = xasprintf("a probe ended with %s while %s; that library or driver is broken, so "
                           "reinstall it",
                           end->how, end->step);
    add_failure(s, text);
    free(text);
}

void device_probe_start(device_probe *s, const process_plan *plan) {
    static const process_events events = {.message = on_message, .ended = on_ended};
    error err;
    s->process = process_spawn(plan, &events, s, &err);
    if (!s->process) add_failure(s, err.text);
}

bool device_probe_is_over(const device_probe *s) {
    return !s->process;
}

void device_probe_abort(device_probe *s) {
    if (!s->process) return;
    char *text = xasprintf("a probe did not finish %s", process_step(s->process));
    if (!s->complete) add_failure(s, text);
    free(text);
    s->complete = true;
    process_kill(s->process);
}

void device_probe_free(device_probe *s) {
    for (size_t i = 0; i < s->finding_count; i++) {
        const finding *f = &s->findings[i];
        free((char *)f->topic);
        free((char *)f->text);
        free((char *)f->looked);
        free((char *)f->cure);
    }
    free(s->findings);
    free(s->hardware);
}

const finding *device_probe_problem(const device_probe *s) {
    for (size_t i = 0; i < s->finding_count; i++)
        if (s->findings[i].level == FINDING_PROBLEM) return &s->findings[i];
    return NULL;
}
