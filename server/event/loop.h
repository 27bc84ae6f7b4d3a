/* The front's event loops. All of server/ runs on the main thread's, except where a header says
 * that something is for the thread pool or for an I/O thread. Timers belong to the loop that made
 * them. */
#pragma once

#include <uv.h>

#include "base/clock.h"
#include "base/error.h"

#define FOREVER UINT64_MAX

void loop_open(void);
/* Starts the thread pool, before anything is given to it. */
bool loop_start_threads(size_t count, error *err);
/* Every handle must have been closed. Waits for the work in the pool. */
void loop_close(void);
/* Whether this is the main thread. */
bool on_loop_thread(void);

/* The calling thread's: an I/O thread adopts its own. */
uv_loop_t *loop_current(void);
void loop_adopt(uv_loop_t *loop);

/* When this turn began, to the millisecond. It costs nothing to ask. */
static inline uint64_t loop_time(void) {
    return uv_now(loop_current()) * MILLISECOND;
}

/* Runs the main loop until `done`, which may be NULL, says so. False if `timeout` passed first. */
bool loop_run_until(bool (*done)(void *context), void *context, uint64_t timeout);

/* Handles live on the heap, so that their owner can be freed without waiting for them to close. */
void *loop_new_handle(uv_handle_type type, void *owner);
uv_timer_t *loop_new_timer(void *owner);
/* Accepts NULL. */
void loop_free_handle(void *handle);

void timer_once(uv_timer_t *timer, uv_timer_cb fire, uint64_t delay);
/* As timer_once(), but leaves a timer that is already running as it is. */
void timer_ensure(uv_timer_t *timer, uv_timer_cb fire, uint64_t delay);
