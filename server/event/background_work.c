#include "server/event/background_work.h"

#include <stdatomic.h>

#include "server/event/loop.h"

static list waiting = {&waiting, &waiting};
static size_t under_way;
static atomic_bool moot;

bool background_is_stopping(void) {
    return moot;
}

static void work_in_pool(uv_work_t *request) {
    background_work *c = CONTAINER_OF(request, background_work, request);
    if (!moot) c->work(c);
}

static void start_waiting(void);

static void after_pool(uv_work_t *request, int status) {
    (void)status;
    background_work *c = CONTAINER_OF(request, background_work, request);
    under_way--;
    c->done(c);
    start_waiting();
}

static void start_waiting(void) {
    for (background_work *c;
         under_way < BACKGROUND_THREADS && (c = LIST_FIRST(&waiting, background_work, link));
         under_way++) {
        list_remove(&c->link);
        uv_queue_work(uv_default_loop(), &c->request, work_in_pool, after_pool);
    }
}

void background_start(background_work *c, background_step *work, background_step *done) {
    c->work = work;
    c->done = done;
    list_append(&waiting, &c->link);
    start_waiting();
}

static bool none_under_way(void *context) {
    (void)context;
    return under_way == 0;
}

void background_finish(void) {
    moot = true;
    loop_run_until(none_under_way, NULL, FOREVER);
}
