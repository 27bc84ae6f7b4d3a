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
}

void scheduler_close(scheduler *s) {
    loop_free_handle(s->timeout_timer);
    loop_free_handle(s->impatience);
    loop_free_handle(s->overrun_timer);
    loop_free_handle(s->before_sleep);
}

static void before_sleep(uv_prepare_t *handle) {
    scheduler *s = handle->data;
    uv_prepare_stop(handle);
    s->dispatch(s);
}

void scheduler_wake(scheduler *s) {
    uv_prepare_start(s->before_sleep, before_sleep);
}
