#include "server/event/pool.h"

#include "server/event/loop.h"

void pool_init(pool *p, size_t threads) {
    *p = (pool){.threads = threads};
    list_init(&p->line);
}

static bool is_idle(void *context) {
    return ((const pool *)context)->running == 0;
}

void pool_drain(pool *p) {
    loop_run_until(is_idle, p, FOREVER);
}

size_t pool_share(const pool *p) {
    return MAX(p->threads / (p->running + 1), 1);
}

void pool_lane_init(pool_lane *l, pool *p, pool_step *(*take)(pool_lane *)) {
    *l = (pool_lane){.pool = p, .take = take};
    list_init(&l->in_line);
}

void pool_lane_close(pool_lane *l) {
    list_remove(&l->in_line);
}

/* Of the lanes with the fewest steps under way, the one whose turn it is. */
static pool_lane *next_lane(const pool *p) {
    pool_lane *best = NULL;
    LIST_EACH (&p->line, pool_lane, in_line, l)
        if (!best || l->running < best->running) best = l;
    size_t most = p->threads + POOL_EXTRA_THREADS - (best && best->running > 0);
    return p->running < most ? best : NULL;
}

static void work(uv_work_t *request) {
    pool_step *s = CONTAINER_OF(request, pool_step, request);
    s->work(s);
}

static void start_steps(pool *p);

static void after_work(uv_work_t *request, int status) {
    (void)status;
    pool_step *s = CONTAINER_OF(request, pool_step, request);
    pool *p = s->lane->pool;
    s->lane->running--;
    p->running--;
    s->done(s);
    start_steps(p);
}

static void start_steps(pool *p) {
    for (pool_lane *l; (l = next_lane(p));) {
        list_remove(&l->in_line);
        pool_step *s = l->take(l);
        if (!s) continue;
        list_append(&p->line, &l->in_line);
        s->lane = l;
        l->running++;
        p->running++;
        uv_queue_work(uv_default_loop(), &s->request, work, after_work);
    }
}

void pool_wake(pool_lane *l) {
    if (list_empty(&l->in_line)) list_append(&l->pool->line, &l->in_line);
    start_steps(l->pool);
}
