#include "server/chore.h"

#include <stdatomic.h>

#include "server/loop.h"

static list waiting = {&waiting, &waiting};
static size_t under_way;
static atomic_bool moot;

bool chores_are_moot(void) {
    return moot;
}

static void work_in_pool(uv_work_t *request) {
    chore *c = CONTAINER_OF(request, chore, request);
    if (!moot) c->work(c);
}

static void start_waiting(void);

static void after_pool(uv_work_t *request, int status) {
    (void)status;
    chore *c = CONTAINER_OF(request, chore, request);
    under_way--;
    c->done(c);
    start_waiting();
}

static void start_waiting(void) {
    for (chore *c; under_way < CHORE_THREADS && (c = LIST_FIRST(&waiting, chore, link));
         under_way++) {
        list_remove(&c->link);
        uv_queue_work(uv_default_loop(), &c->request, work_in_pool, after_pool);
    }
}

void chore_start(chore *c, chore_step *work, chore_step *done) {
    c->work = work;
    c->done = done;
    list_append(&waiting, &c->link);
    start_waiting();
}

static bool none_under_way(void *context) {
    (void)context;
    return under_way == 0;
}

void chores_finish(void) {
    moot = true;
    loop_run_until(none_under_way, NULL, FOREVER);
}
