#include "server/event/loop.h"

#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static _Thread_local bool is_loop_thread;
static _Thread_local uv_loop_t *adopted;

void loop_open(void) {
    is_loop_thread = true;
    signal(SIGPIPE, SIG_IGN);

    /* Each connection and each session takes a descriptor, and the usual soft limit is 1024. */
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

static void *await_gate(void *gate) {
    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
    return NULL;
}

/* Returns 0 if so many threads can exist at once, or else why not. */
static int try_threads(size_t count) {
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    pthread_t *threads = xcalloc(count, sizeof *threads);
    size_t started = 0;
    int failure = 0;
    pthread_mutex_lock(&gate);
    while (started < count &&
           !(failure = pthread_create(&threads[started], NULL, await_gate, &gate)))
        started++;
    pthread_mutex_unlock(&gate);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    free(threads);
    return failure;
}

static void do_nothing(uv_work_t *work) {
    (void)work;
}

bool loop_start_threads(size_t count, error *err) {
    /* libuv starts them all at its first work, and aborts if it cannot. Ask for two more, since
     * a thread still counts for a moment after it is joined, and a runner comes next. */
    int failure = try_threads(count + 2);
    if (failure)
        return error_set(err, ERR_UNAVAILABLE, "cannot start %zu threads: %s" PROCESS_LIMIT_CURE,
                         count, strerror(failure));

    /* It has no other way to size its pool. A size that was left here for Node.js must go, or work
     * that has been promised a thread would wait for one. */
    char text[24];
    snprintf(text, sizeof text, "%zu", count);
    setenv("UV_THREADPOOL_SIZE", text, 1);
    static uv_work_t first;
    uv_queue_work(uv_default_loop(), &first, do_nothing, NULL);
    return true;
}

void loop_close(void) {
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    int busy = uv_loop_close(uv_default_loop());
    assert(!busy);
}

bool on_loop_thread(void) {
    return is_loop_thread;
}

uv_loop_t *loop_current(void) {
    return adopted ? adopted : uv_default_loop();
}

void loop_adopt(uv_loop_t *loop) {
    adopted = loop;
}

typedef struct stop_condition {
    bool (*done)(void *context);
    void *context;
    bool timed_out;
} stop_condition;

static void stop_if_done(uv_prepare_t *handle) {
    const stop_condition *until = handle->data;
    if (until->done && until->done(until->context)) uv_stop(handle->loop);
}

static void stop_now(uv_timer_t *timer) {
    ((stop_condition *)timer->data)->timed_out = true;
    uv_stop(timer->loop);
}

bool loop_run_until(bool (*done)(void *context), void *context, uint64_t timeout) {
    stop_condition until = {.done = done, .context = context};
    uv_prepare_t *before_sleep = loop_new_handle(UV_PREPARE, &until);
    uv_prepare_init(uv_default_loop(), before_sleep);
    uv_prepare_start(before_sleep, stop_if_done);
    uv_timer_t *timer = loop_new_timer(&until);
    uv_update_time(uv_default_loop());
    if (timeout != FOREVER) timer_once(timer, stop_now, timeout);

    static bool is_running;
    assert(!is_running); /* libuv's loop may not be run from one of its callbacks */
    is_running = true;
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    is_running = false;
    loop_free_handle(before_sleep);
    loop_free_handle(timer);
    return !until.timed_out || (done && done(context));
}

void *loop_new_handle(uv_handle_type type, void *owner) {
    uv_handle_t *handle = xcalloc(1, uv_handle_size(type));
    handle->data = owner;
    return handle;
}

uv_timer_t *loop_new_timer(void *owner) {
    uv_timer_t *timer = loop_new_handle(UV_TIMER, owner);
    uv_timer_init(loop_current(), timer);
    return timer;
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

void loop_free_handle(void *handle) {
    if (handle) uv_close(handle, free_handle);
}

void timer_once(uv_timer_t *timer, uv_timer_cb fire, uint64_t delay) {
    uv_timer_start(timer, fire, (delay + MILLISECOND - 1) / MILLISECOND, 0);
}

void timer_ensure(uv_timer_t *timer, uv_timer_cb fire, uint64_t delay) {
    if (!uv_is_active((uv_handle_t *)timer)) timer_once(timer, fire, delay);
}
