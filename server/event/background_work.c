#include "server/event/background_work.h"

#include <stdatomic.h>

#include "server/event/loop.h"

typedef struct background_queue {
    size_t threads, under_way;
    list waiting;
} background_queue;

static background_queue usual = {BACKGROUND_THREADS - 1, 0, {&usual.waiting, &usual.waiting}};
static background_queue urgent = {1, 0, {&urgent.waiting, &urgent.waiting}};
static atomic_bool stopping;

static void work_in_pool(uv_work_t *request) {
    background_work *c = CONTAINER_OF(request, background_work, request);
    if (!stopping || c->queue == &urgent) c->work(c);
}

static void start_waiting(background_queue *q);

static void after_pool(uv_work_t *request, int status) {
    (void)status;
    background_work *c = CONTAINER_OF(request, background_work, request);
    background_queue *q = c->queue;
    q->under_way--;
    c->done(c);
    start_waiting(q);
}

static void start_waiting(background_queue *q) {
    for (background_work *c;
         q->under_way < q->threads && (c = LIST_FIRST(&q->waiting, background_work, link));
         q->under_way++) {
        list_remove(&c->link);
        uv_queue_work(uv_default_loop(), &c->request, work_in_pool, after_pool);
    }
}

static void enqueue(background_queue *q, background_work *c, background_step *work,
                    background_step *done) {
    *c = (background_work){.work = work, .done = done, .queue = q};
    list_append(&q->waiting, &c->link);
    start_waiting(q);
}

void background_start(background_work *c, background_step *work, background_step *done) {
    enqueue(&usual, c, work, done);
}

void background_start_urgent(background_work *c, background_step *work, background_step *done) {
    enqueue(&urgent, c, work, done);
}

void background_stop(void) {
    stopping = true;
}

bool background_is_stopping(void) {
    return stopping;
}

bool background_is_idle(void) {
    return usual.under_way == 0 && urgent.under_way == 0;
}

static bool is_idle(void *context) {
    (void)context;
    return background_is_idle();
}

bool background_wait(uint64_t patience) {
    return loop_run_until(is_idle, NULL, patience);
}
