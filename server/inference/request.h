/* Work for one model, written as a chain of steps. Each function below names the step that follows
 * it, which runs on the loop thread, perhaps before the function returns. An error or a cancel goes
 * to `failed` instead, and ends the chain. The owner may free the task in either. */
#pragma once

#include <uv.h>

#include "server/inference/ledger.h"
#include "server/scheduler/queue.h"

typedef struct task task;

typedef void task_step(task *t);
typedef void task_failure(task *t, const error *err);
/* May be on a pool thread, so it touches only the task and what never changes. */
typedef bool task_work(task *t, error *err);

struct task {
    job job;
    void *state;

    /* Private. */
    task_failure *failed;
    void (*free_state)(void *);
    enum { TASK_AT_REST, TASK_IN_POOL, TASK_AWAITS_ROOM, TASK_WAITS, TASK_IN_QUEUE } place;
    bool cancelled, worked;
    task_work *work;
    task_step *next;
    uv_work_t request;
    claim room;
    list link;
};

void task_init(task *t, model *m, task_failure *failed);
void task_free(task *t);
/* Gives the task zeroed state, which `free_state` empties when the task is freed. */
void *task_add_state(task *t, size_t size, void (*free_state)(void *));

#define ALWAYS_HEAVY SIZE_MAX

/* Does work on `size` bytes: at once if that is quicker than asking the pool. */
void task_do(task *t, size_t size, task_work *work, task_step *next);
/* Waits for a share of a budget, and holds it until it is released or the task is freed. */
void task_reserve(task *t, budget *b, size_t size, task_step *next);
void task_release_room(task *t);
/* Waits in `line` until tasks_wake() is called on it. */
void task_wait(task *t, list *line, task_step *next);
void tasks_wake(list *line);
/* Runs the job, and frees its inputs. */
void task_run(task *t, task_step *next);

/* For a step that meets an error. */
void task_fail(task *t, const error *err);
/* `failed` is called as soon as nothing uses the task's memory. */
void task_cancel(task *t, cancel_cause why);

/* How many of `threads` one more piece of work may use without crowding the pool. */
size_t tasks_share_of(size_t threads);
/* Runs the loop until no task is in the pool. */
void tasks_await_pool(void);
