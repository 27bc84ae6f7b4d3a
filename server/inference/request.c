#include "server/inference/request.h"

#include <assert.h>
#include <stdlib.h>

#include "server/event/loop.h"

/* About 50 microseconds of parsing, which is what a trip to the pool and back costs. */
#define HEAVY_FROM (32 * KIB)

static size_t in_pool;

static void go_on(task *t, bool ok) {
    static const error cancelled = {ERR_CANCELLED, "the request was cancelled"};
    t->place = TASK_AT_REST;
    list_remove(&t->link);
    if (t->cancelled)
        t->failed(t, &cancelled);
    else if (!ok)
        t->failed(t, &t->job.error);
    else
        t->next(t);
}

static void on_job_done(job *j) {
    job_free_inputs(j);
    go_on(CONTAINER_OF(j, task, job), j->error.kind == ERR_NONE);
}

void task_init(task *t, model *m, task_failure *failed) {
    *t = (task){.failed = failed};
    list_init(&t->link);
    job_init(&t->job, m, on_job_done);
}

void task_free(task *t) {
    assert(t->place == TASK_AT_REST);
    if (t->state) t->free_state(t->state);
    free(t->state);
    job_free(&t->job);
    task_release_room(t);
}

void *task_add_state(task *t, size_t size, void (*free_state)(void *)) {
    assert(!t->state);
    t->free_state = free_state;
    return t->state = xcalloc(1, size);
}

static void work_in_pool(uv_work_t *request) {
    task *t = CONTAINER_OF(request, task, request);
    t->worked = t->work(t, &t->job.error);
}

static void after_pool(uv_work_t *request, int status) {
    task *t = CONTAINER_OF(request, task, request);
    in_pool--;
    go_on(t, status == 0 && t->worked);
}

void task_do(task *t, size_t size, task_work *work, task_step *next) {
    t->next = next;
    if (size < HEAVY_FROM) {
        go_on(t, work(t, &t->job.error));
        return;
    }
    t->work = work;
    t->place = TASK_IN_POOL;
    in_pool++;
    uv_queue_work(uv_default_loop(), &t->request, work_in_pool, after_pool);
}

static void on_granted(claim *c) {
    go_on(CONTAINER_OF(c, task, room), true);
}

void task_reserve(task *t, budget *b, size_t size, task_step *next) {
    t->next = next;
    t->place = TASK_AWAITS_ROOM;
    claim_init(&t->room, b);
    claim_wait(&t->room, size, on_granted);
}

void task_release_room(task *t) {
    if (t->room.budget) claim_release(&t->room);
}

void task_wait(task *t, list *line, task_step *next) {
    t->next = next;
    t->place = TASK_WAITS;
    list_append(line, &t->link);
}

void tasks_wake(list *line) {
    list woken;
    list_init(&woken);
    list_splice(&woken, line);
    for (task *t; (t = LIST_FIRST(&woken, task, link));)
        go_on(t, true);
}

void task_run(task *t, task_step *next) {
    t->next = next;
    t->place = TASK_IN_QUEUE;
    t->job.error.kind = ERR_NONE;
    if (!queue_submit(&t->job, &t->job.error)) go_on(t, false);
}

void task_fail(task *t, const error *err) {
    t->failed(t, err);
}

void task_cancel(task *t, cancel_cause why) {
    t->cancelled = true;
    if (t->place == TASK_IN_POOL)
        uv_cancel((uv_req_t *)&t->request);
    else if (t->place == TASK_IN_QUEUE)
        queue_cancel(&t->job, why);
    else
        go_on(t, false);
}

size_t tasks_share_of(size_t threads) {
    return MAX(threads / (in_pool + 1), 1);
}

static bool pool_is_idle(void *context) {
    (void)context;
    return in_pool == 0;
}

void tasks_await_pool(void) {
    loop_run_until(pool_is_idle, NULL, FOREVER);
}
