#include "engine/worker.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "engine/batch.h"
#include "engine/crash.h"
#include "engine/spin_wait.h"

#define EVERY_RUN UINT64_MAX

struct worker {
    const engine *engine;
    int socket;
    char name[16]; /* all that a thread's can hold */
    char *path;
    pair_list provider_options;
    run_path best;
    session *session;
    pthread_t thread;
    atomic_bool ended;

    pthread_mutex_t lock; /* keeps a late cancel from landing on the next run */
    uint64_t current_run, cancelled_run;
    bool interrupted;
};

static void settle_interrupt(worker *w) {
    bool wanted = w->cancelled_run >= MAX(w->current_run, 1);
    if (wanted != w->interrupted) session_interrupt(w->session, wanted);
    w->interrupted = wanted;
}

static void begin_run(worker *w) {
    pthread_mutex_lock(&w->lock);
    w->current_run++;
    settle_interrupt(w);
    pthread_mutex_unlock(&w->lock);
}

void worker_cancel(worker *w, uint64_t run) {
    pthread_mutex_lock(&w->lock);
    w->cancelled_run = MAX(w->cancelled_run, run);
    settle_interrupt(w);
    pthread_mutex_unlock(&w->lock);
}

static void write_fault(const error *fault, buffer *reply) {
    message_begin(reply, MSG_POISONED);
    message_put_text(reply, fault->text);
}

/* An error is the request's own only if the device has come through it. */
static void write_failure(const worker *w, const error *err, buffer *reply) {
    error fault;
    if (backend_still_usable(&w->engine->backend, &fault))
        message_fail(reply, err);
    else
        write_fault(&fault, reply);
}

static void answer(worker *w, tuner *t, batch *b, message *request, buffer *reply) {
    error err = {ERR_INTERNAL, "the runner got a garbled order"};
    begin_run(w);
    executor_limit(t->executor, (run_path)message_get_below(request, PATH_COUNT));
    bool ok = request->kind == MSG_TUNE ? tuner_tune(t, request, reply)
                                        : batch_run(b, request, reply, &err);
    if (!ok) write_failure(w, &err, reply);
    /* Before the reply, so that the front sends the next request to another instance. */
    executor_settle(t->executor);
    if (executor_failure(t->executor)) write_fault(executor_failure(t->executor), reply);
}

static void serve(worker *w, executor *x, buffer *reply) {
    tuner t = tuner_of(w->engine, x);
    batch *b = batch_create(&t);
    buffer storage = {0};
    message request;
    spin_wait waiting = {.allowed = w->engine->config.threads > 1};
    while (message_send(w->socket, reply) && !executor_failure(x) &&
           spin_wait_receive(&waiting, w->socket, &storage, &request))
        answer(w, &t, b, &request, reply);
    buffer_free(&storage);
    batch_destroy(b);
}

static void *work(void *context) {
    worker *w = context;
    buffer reply = {0};
    error err;
    pthread_setname_np(pthread_self(), w->name);
    crash_blame(w->socket);
    executor *x = executor_create(w->engine, w->session, w->socket);
    if (executor_load(x, w->best, &err)) {
        node_count placement = session_placement(w->session);
        message_begin(&reply, MSG_LOADED);
        signature_put(&reply, session_signature(w->session));
        buffer_append(&reply, &placement, sizeof placement);
        serve(w, x, &reply);
    } else {
        write_failure(w, &err, &reply);
        message_send(w->socket, &reply);
    }
    executor_destroy(x);
    buffer_free(&reply);
    w->ended = true;
    return NULL;
}

static void destroy(worker *w) {
    session_destroy(w->session);
    pthread_mutex_destroy(&w->lock);
    pairs_free(&w->provider_options);
    free(w->path);
    free(w);
}

static bool start_thread(worker *w, error *err) {
    int failure = pthread_create(&w->thread, NULL, work, w);
    return !failure || error_set(err, ERR_UNAVAILABLE,
                                 "cannot start a thread: %s" PROCESS_LIMIT_CURE, strerror(failure));
}

worker *worker_start(const engine *e, int socket, message *order, error *err) {
    const char *name = message_get_text(order), *path = message_get_text(order);
    worker *w = xmalloc(sizeof *w);
    *w = (worker){.engine = e, .socket = socket, .path = xstrdup(path)};
    snprintf(w->name, sizeof w->name, "%.15s", name);
    pairs_get(order, &w->provider_options);
    w->best = (run_path)message_get_below(order, PATH_COUNT);
    pthread_mutex_init(&w->lock, NULL);
    w->session = session_create(e, w->path, &w->provider_options, err);
    if (w->session && start_thread(w, err)) return w;
    destroy(w);
    return NULL;
}

void worker_stop(worker *w) {
    worker_cancel(w, EVERY_RUN);
    session_abandon_loads(w->session);
    shutdown(w->socket, SHUT_RD);
}

bool worker_has_ended(worker *w) {
    return w->ended;
}

void worker_join(worker *w) {
    pthread_join(w->thread, NULL);
    close(w->socket);
    destroy(w);
}
