#include "server/scheduler/scheduler.h"

#include "server/event/loop.h"

void scheduler_open(scheduler *s) {
    list_init(&s->line);
    list_init(&s->runs);
    s->next_timeout = FOREVER;
    s->timeout_timer = loop_new_timer(s);
    s->impatience = loop_new_timer(s);
    s->overrun_timer = loop_new_timer(s);
    s->before_sleep = loop_new_handle(UV_PREPARE, s);
    uv_prepare_init(uv_default_loop(), s->before_sleep);
    s->awake = loop_new_handle(UV_IDLE, s);
    uv_idle_init(uv_default_loop(), s->awake);
}

void scheduler_close(scheduler *s) {
    loop_free_handle(s->timeout_timer);
    loop_free_handle(s->impatience);
    loop_free_handle(s->overrun_timer);
    loop_free_handle(s->before_sleep);
    loop_free_handle(s->awake);
}

static void before_sleep(uv_prepare_t *handle) {
    scheduler *s = handle->data;
    uv_prepare_stop(handle);
    uv_idle_stop(s->awake);
    s->dispatch(s);
}

static void keep_awake(uv_idle_t *handle) {
    (void)handle;
}

void scheduler_wake(scheduler *s) {
    uv_prepare_start(s->before_sleep, before_sleep);
    /* If another prepare handle has called this, libuv runs ours only in its next turn, and would
     * sleep until then. */
    uv_idle_start(s->awake, keep_awake);
}
