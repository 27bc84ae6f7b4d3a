/* inferd-runner: the process in which models run. The main thread owns the environment and obeys
 * the control socket; when that closes, because the front is done or dead, it tears down. */
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/log.h"
#include "engine/confine.h"
#include "engine/crash.h"
#include "engine/worker.h"
#include "ipc/message.h"

#define THREAD_STACK (8 * MIB)

enum { CLEAN_UP_EVERY_MS = 1000, PATIENCE_SECONDS = 3 };

typedef struct worker_entry {
    list link;
    uint64_t id;
    worker *worker;
} worker_entry;

typedef struct runner {
    engine engine;
    list workers;
    buffer config_text; /* the config points into it */
    buffer received, reply;
} runner;

/* The default, because the runtime and its providers start threads too. Without this it follows
 * `ulimit -s`, and small stacks overflow inside operators. */
static void widen_thread_stacks(void) {
    pthread_attr_t attributes;
    size_t size;
    pthread_getattr_default_np(&attributes);
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_setstacksize(&attributes, MAX(size, THREAD_STACK));
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

/* When memory runs out, the kernel should take a runner and leave the front. */
static void volunteer_for_oom_killer(void) {
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (!score) return;
    fputs("1000", score);
    fclose(score);
}

static bool pin_arenas(engine *e, error *err) {
    const provider *p = e->backend.provider;
    span start = {0, e->config.pinned_memory};
    return start.size == 0 || !p->pin ||
           (shared_arena_set_aside(e->outputs, start.size, err) &&
            p->pin((bytes){shared_arena_view(e->inputs, start), start.size}, false, err) &&
            p->pin((bytes){shared_arena_view(e->outputs, start), start.size}, true, err));
}

static bool open_engine(engine *e, error *err) {
    log_configure(e->config.log_level, e->config.log_format);
    backend_init(&e->backend, &e->config);
    if (e->config.role != ROLE_SERVE) {
        backend_probe(&e->backend);
        return true;
    }
    if (!(e->inputs = shared_arena_attach(RUNNER_INPUTS_FD, ARENA_READER, err)) ||
        !(e->outputs = shared_arena_attach(RUNNER_OUTPUTS_FD, ARENA_WRITER, err)))
        return false;
    shared_arena_keep_at_most(e->outputs, e->config.kept_memory);
    return backend_open(&e->backend, err) && pin_arenas(e, err);
}

static bool start(runner *r) {
    engine *e = &r->engine;
    message m;
    error err;
    if (!message_receive(RUNNER_CONTROL_FD, &r->config_text, &m, NULL)) return false;

    bool ok = runner_config_get(&m, &e->config, &err) && open_engine(e, &err);
    if (ok) confine_privileges();
    /* Only now, since a library's code runs as it loads. */
    if (ok && e->config.role == ROLE_SERVE)
        ok = op_libraries_open(e->config.op_libraries, &e->op_libraries, &err);
    if (ok) {
        message_begin(&r->reply, MSG_STARTED);
        message_put_text(&r->reply, e->backend.runtime.version ? e->backend.runtime.version : "");
    } else {
        message_fail(&r->reply, &err);
    }
    message_send(RUNNER_CONTROL_FD, &r->reply);
    return ok;
}

static void send_gauges(runner *r) {
    const provider *p = r->engine.backend.provider;
    if (!p->read_gauges) return;
    uint64_t gauges[GAUGE_COUNT] = {GAUGE_UNKNOWN, GAUGE_UNKNOWN, GAUGE_UNKNOWN, GAUGE_UNKNOWN};
    p->read_gauges(gauges);
    message_begin(&r->reply, MSG_GAUGES);
    for (size_t i = 0; i < GAUGE_COUNT; i++)
        message_put(&r->reply, gauges[i]);
    message_send(RUNNER_CONTROL_FD, &r->reply);
}

static void load(runner *r, message *m, int socket) {
    error err;
    uint64_t id = message_get(m);
    worker *w = worker_start(&r->engine, socket, m, &err);
    if (!w) {
        message_fail(&r->reply, &err);
        message_send(socket, &r->reply);
        close(socket);
        return;
    }
    worker_entry *added = xmalloc(sizeof *added);
    *added = (worker_entry){.id = id, .worker = w};
    list_append(&r->workers, &added->link);
}

static void cancel(runner *r, message *m) {
    uint64_t id = message_get(m), run = message_get(m);
    LIST_EACH (&r->workers, worker_entry, link, each)
        if (each->id == id) worker_cancel(each->worker, run);
}

static bool serve_control(runner *r) {
    message m;
    int socket;
    if (!message_receive(RUNNER_CONTROL_FD, &r->received, &m, &socket)) return false;
    switch (m.kind) {
        case MSG_LOAD: load(r, &m, socket); break;
        case MSG_CANCEL: cancel(r, &m); break;
        case MSG_RELEASE: message_free_spans(&m, r->engine.outputs); break;
        default: m.bad = true;
    }
    return message_done(&m);
}

static void join_worker(worker_entry *m) {
    list_remove(&m->link);
    worker_join(m->worker);
    free(m);
}

/* Gives back the memory and the threads that are no longer needed. */
static void clean_up(runner *r) {
    shared_arena_trim(r->engine.outputs);
    bool any_ended = false;
    // NOLINTNEXTLINE(*.Malloc): an entry is unlinked before it is freed
    LIST_EACH (&r->workers, worker_entry, link, each) {
        if (!worker_has_ended(each->worker)) continue;
        join_worker(each);
        any_ended = true;
    }
    if (any_ended) malloc_trim(0);
}

static void serve(runner *r) {
    for (uint64_t cleaned_at = 0;;) {
        if (clock_now() - cleaned_at >= CLEAN_UP_EVERY_MS * MILLISECOND) {
            cleaned_at = clock_now();
            clean_up(r);
            send_gauges(r);
        }
        struct pollfd control = {.fd = RUNNER_CONTROL_FD, .events = POLLIN};
        if (poll(&control, 1, CLEAN_UP_EVERY_MS) > 0 && !serve_control(r)) return;
    }
}

/* Each worker releases its session, and only when all are joined does the environment go. */
static void stop(runner *r) {
    LIST_EACH (&r->workers, worker_entry, link, each)
        worker_stop(each->worker);
    LIST_EACH (&r->workers, worker_entry, link, each) {
        /* A run can ignore its interruption for ever, and there may be no front left to kill us. */
        alarm(PATIENCE_SECONDS);
        join_worker(each);
    }
    alarm(0);
    op_libraries_close(&r->engine.op_libraries);
    backend_close(&r->engine.backend);
    pairs_free(&r->engine.config.provider_options);
    buffer_free(&r->config_text);
    shared_arena_destroy(r->engine.inputs);
    shared_arena_destroy(r->engine.outputs);
    buffer_free(&r->received);
    buffer_free(&r->reply);
}

int main(void) {
    struct stat control;
    if (fstat(RUNNER_CONTROL_FD, &control) != 0 || !S_ISSOCK(control.st_mode)) {
        fputs("inferd-runner is started by inferd; run 'inferd serve' instead\n", stderr);
        return 2;
    }
    /* Ctrl-C and systemd signal every process at once, but the front must drain first. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    confine_descriptors();
    log_never_block();
    crash_install_handlers();
    widen_thread_stacks();
    volunteer_for_oom_killer();

    runner r = {0};
    list_init(&r.workers);
    bool started = start(&r);
    if (started && r.engine.config.role == ROLE_SERVE) serve(&r);
    stop(&r);
    return started ? EXIT_SUCCESS : EXIT_FAILURE;
}
