#include "server/runners/runner.h"

#include <stdlib.h>

#include "server/event/loop.h"

#define WATCH_EVERY (10 * MILLISECOND)
#define GRACE_AFTER_WAITING (200 * MILLISECOND)
#define AWAIT_DESCRIPTOR (100 * MILLISECOND)
/* A process that lives this long ends a streak of deaths. */
#define HEALTHY_LIFE (5 * SECOND)

struct runner {
    runner_family *family;
    process *process;
    bool started, up, stopping; /* a process that has started is down again once it is doomed */
    error failure;
    char fault[256]; /* how this process's device was poisoned, or "" */

    list members;
    list pending; /* members that wait for their turn to load */
    size_t loading;

    uv_timer_t *restart, *watchdog, *reload;
    uint64_t born;
    unsigned false_starts;
    unsigned streak, fruitless; /* quick deaths in a row; those with nothing loaded in between */
};

static void load_pending(runner *r);

static void on_reload(uv_timer_t *timer) {
    load_pending(timer->data);
}

static bool load_now(runner *r, instance *i) {
    list_remove(&i->pending);
    r->loading++;
    if (instance_load(i, r->process)) return true;
    r->loading--;
    list_append(&r->pending, &i->pending);
    timer_ensure(r->reload, on_reload, AWAIT_DESCRIPTOR);
    return false;
}

/* A load takes a core, and twice the model's size in memory, so only a few go at once. */
static void load_pending(runner *r) {
    size_t limit = MAX(r->family->plan.config.threads, 2);
    for (instance *i;
         r->up && r->loading < limit && (i = LIST_FIRST(&r->pending, instance, pending));)
        if (!load_now(r, i)) return;
}

static void note_loaded(runner *r) {
    r->loading--;
    r->fruitless = 0;
    load_pending(r);
}

void runner_detach(instance *i) {
    runner *r = i->runner;
    if (!r) return;
    r->loading -= i->state == INSTANCE_LOADING;
    list_remove(&i->member);
    list_remove(&i->pending);
    instance_unload(i);
    i->runner = NULL;
    load_pending(r);
}

void runner_hurry(instance *i) {
    if (!list_empty(&i->pending) && i->runner->up) load_now(i->runner, i);
}

/* A run that waits for the device cannot hear its cancel, so its grace begins again. */
static void excuse_runs(runner *r, uint64_t now) {
    bool held_up = false;
    LIST_EACH (&r->members, instance, member, i)
        held_up |= i->busy_until > now;
    LIST_EACH (&r->members, instance, member, i)
        if (held_up && i->kill_at && i->state == INSTANCE_RUNNING)
            i->kill_at = MAX(i->kill_at, now + GRACE_AFTER_WAITING);
}

static void on_watchdog(uv_timer_t *timer) {
    runner *r = timer->data;
    uint64_t now = clock_now();
    excuse_runs(r, now);
    LIST_EACH (&r->members, instance, member, i) {
        if (i->kill_at == 0) continue;
        if (i->kill_at > now) {
            timer_ensure(timer, on_watchdog, WATCH_EVERY);
        } else if (i->blame == BLAME_NOT) {
            i->blame = BLAME_STUCK;
            r->up = false;
            process_kill(r->process);
        }
    }
}

static void watch_cancels(runner *r) {
    timer_ensure(r->watchdog, on_watchdog, WATCH_EVERY);
}

static void note_fault(runner *r, const char *what) {
    if (!*r->fault) snprintf(r->fault, sizeof r->fault, "%s, on %s", what, r->family->device_name);
    r->family->faulted = true;
    r->up = false;
    process_kill(r->process);
}

void runner_attach(runner *r, instance *i) {
    static const instance_supervisor supervisor = {.is_up = runner_is_up,
                                                   .loaded = note_loaded,
                                                   .detach = runner_detach,
                                                   .faulted = note_fault,
                                                   .watch = watch_cancels};
    i->supervisor = &supervisor;
    i->runner = r;
    list_append(&r->members, &i->member);
    list_append(&r->pending, &i->pending);
    load_pending(r);
}

static void spawn(uv_timer_t *timer);

/* Bystanders are waiting, so stay quick while processes get anywhere at all. */
static void restart_later(runner *r) {
    r->streak = clock_now() - r->born < HEALTHY_LIFE ? r->streak + 1 : 1;
    uint64_t delay = MILLISECOND * MIN(4 * (r->streak - 1), 40);
    if (++r->fruitless > 10) delay = 2 * SECOND;
    timer_once(r->restart, spawn, delay);
}

static void on_started(runner *r, const char *runtime_version) {
    runner_family *family = r->family;
    snprintf(family->runtime_version, sizeof family->runtime_version, "%s", runtime_version);
    log_debug("runner %d is up on %s", process_id(r->process), family->device_name);
    if (family->faulted || r->failure.kind != ERR_NONE)
        log_info("%s works again", family->device_name);
    r->started = true;
    r->up = process_id(r->process) != 0;
    r->failure.kind = ERR_NONE;
    r->false_starts = 0;
    family->faulted = false;
    if (list_empty(&r->members)) r->fruitless = 0;
    load_pending(r);
}

static bool on_message(void *owner, message *m) {
    runner *r = owner;
    if (m->kind == MSG_STARTED) on_started(r, message_get_text(m));
    for (size_t i = 0; m->kind == MSG_GAUGES && i < GAUGE_COUNT; i++)
        r->family->gauges[i] = message_get(m);
    return message_done(m);
}

/* A visit can detach any member, so no place in the list can be kept. */
static void visit_members(runner *r, void (*visit)(instance *)) {
    list unvisited;
    list_init(&unvisited);
    list_splice(&unvisited, &r->members);
    for (instance *i; (i = LIST_FIRST(&unvisited, instance, member));) {
        list_remove(&i->member);
        list_append(&r->members, &i->member);
        visit(i);
    }
}

static void read_last_words(instance *i) {
    if (i->channel) channel_drain(i->channel);
}

static void tell_stranded(instance *i) {
    i->events->stranded(i, &i->runner->failure);
}

typedef struct casualty {
    instance *instance;
    instance_state was;
    blame blame;
} casualty;

/* Unloads every member, and lists the busy ones. Returns the surest blame among them. */
static blame unload_members(runner *r, buffer *casualties) {
    visit_members(r, read_last_words);
    blame surest = BLAME_NOT;
    LIST_EACH (&r->members, instance, member, i) {
        if (i->state != INSTANCE_UNLOADED && i->state != INSTANCE_IDLE)
            buffer_append(casualties, &(casualty){i, i->state, i->blame}, sizeof(casualty));
        surest = MAX(surest, i->blame);
        instance_unload(i);
        list_remove(&i->pending);
        list_append(&r->pending, &i->pending);
    }
    r->loading = 0;
    return surest;
}

static void report_death(runner *r, const process_end *end, blame surest) {
    static const char *const reasons[DEATH_CAUSE_COUNT] = {
        [DEATH_CRASH] = "",
        [DEATH_HANG] = ", because a run ignored its cancellation",
        [DEATH_KILLED] = ", killed from outside or out of memory",
        [DEATH_FAULT] = ", after ",
    };
    death_cause cause = *r->fault                ? DEATH_FAULT
                        : surest == BLAME_STUCK  ? DEATH_HANG
                        : end->signal == SIGKILL ? DEATH_KILLED
                                                 : DEATH_CRASH;
    r->family->restarts[cause]++;
    log_error("a runner on %s ended with %s%s%s; starting another", r->family->device_name,
              end->how, reasons[cause], r->fault);
}

static void report_stop(runner *r, const process_end *end) {
    if (end->signal == SIGKILL || end->signal == SIGALRM) {
        log_warning("a runner on %s would not stop, and was killed", r->family->device_name);
    } else if ((end->signal || end->status) && r->started) {
        log_error("a runner on %s ended with %s while stopping", r->family->device_name, end->how);
        r->family->ended_badly = true;
    }
}

static void fail_start(runner *r, const error *err) {
    if (r->failure.kind == ERR_NONE && *r->family->runtime_version)
        log_error("cannot start a runner on %s: %s", r->family->device_name, err->text);
    r->failure = *err;
    visit_members(r, tell_stranded);
}

/* On a device that has worked, one death while starting may be bad luck. */
static void report_false_start(runner *r, const process_end *end) {
    error err;
    error_format(&err, ERR_INTERNAL, "its runner ended with %s while %s", end->how, end->step);
    r->false_starts += end->signal != SIGKILL;
    if (!*r->family->runtime_version || r->false_starts >= 3)
        fail_start(r, &err);
    else
        report_death(r, end, BLAME_NOT);
}

static void tell_casualties(const runner *r, const buffer *casualties, blame surest,
                            const char *how) {
    const casualty *each = (const casualty *)casualties->data;
    size_t count = casualties->size / sizeof *each;
    /* A fault fails every run on the device, so it names a culprit only if there was one run. */
    blame unnamed = *r->fault && count == 1 ? BLAME_CRASHED : BLAME_MAYBE;
    for (; count > 0; count--, each++)
        each->instance->events->lost(each->instance, each->was,
                                     surest == BLAME_NOT && !r->stopping ? unnamed : each->blame,
                                     *r->fault ? r->fault : how);
}

static void destroy(runner *r) {
    for (instance *i; (i = LIST_FIRST(&r->members, instance, member));)
        runner_detach(i);
    loop_free_handle(r->restart);
    loop_free_handle(r->watchdog);
    loop_free_handle(r->reload);
    r->family->living--;
    free(r);
}

static void on_ended(void *owner, const process_end *end) {
    runner *r = owner;
    r->up = false;
    buffer casualties = {0};
    blame surest = unload_members(r, &casualties);

    if (r->stopping)
        report_stop(r, end);
    else if (end->refusal.kind != ERR_NONE)
        fail_start(r, &end->refusal);
    else if (r->started)
        report_death(r, end, surest);
    else
        report_false_start(r, end);
    tell_casualties(r, &casualties, surest, end->how);
    buffer_free(&casualties);

    /* Cleared last: while it is set, a runner_stop() from those events leaves `r` alive. */
    r->process = NULL;
    if (r->stopping)
        destroy(r);
    else
        restart_later(r);
}

static void spawn(uv_timer_t *timer) {
    static const process_events events = {.message = on_message, .ended = on_ended};
    runner *r = timer->data;
    error err;
    r->born = clock_now();
    r->started = false;
    *r->fault = '\0';
    r->process = process_spawn(&r->family->plan, &events, r, &err);
    if (r->process) return;
    fail_start(r, &err);
    restart_later(r);
}

void runner_family_init(runner_family *family, const char *device_name, process_plan plan) {
    *family = (runner_family){.plan = plan, .device_name = device_name};
    for (size_t i = 0; i < GAUGE_COUNT; i++)
        family->gauges[i] = GAUGE_UNKNOWN;
}

runner *runner_create(runner_family *family) {
    runner *r = xmalloc(sizeof *r);
    *r = (runner){.family = family,
                  .restart = loop_new_timer(r),
                  .watchdog = loop_new_timer(r),
                  .reload = loop_new_timer(r)};
    list_init(&r->members);
    list_init(&r->pending);
    family->living++;
    spawn(r->restart);
    return r;
}

void runner_stop(runner *r) {
    if (!r) return;
    r->stopping = true;
    r->up = false;
    if (r->process)
        process_stop(r->process);
    else
        destroy(r);
}

bool runner_is_up(const runner *r) {
    return r->up;
}

bool runner_is_sound(const runner *r) {
    return r->up || (r->failure.kind == ERR_NONE && !r->family->faulted);
}

const error *runner_failure(const runner *r) {
    return r->failure.kind == ERR_NONE ? NULL : &r->failure;
}
