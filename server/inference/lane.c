#include "server/inference/lane.h"

#include <stdlib.h>

#include "base/clock.h"
#include "config/resources.h"

/* Replies that nobody has read for this long are no reason to keep a model idle. */
#define PATIENCE_FOR_READERS (3 * SECOND)

enum { READY_FOR_EACH_INSTANCE = 2, READY_FOR_EACH_BATCH = 8 };

void lanes_open(lane_set *all, const options *o) {
    size_t memory = memory_budget("");
    pool_init(&all->pool, o->threads);
    budget_open(&all->bytes,
                (budget_terms){o->queue_bytes, memory / 3, "--queue-bytes", PATIENCE_FOR_READERS});
    budget_open(&all->pixels, (budget_terms){o->image_memory, memory / 2, "--image-memory", 0});
    list_init(&all->lanes);
}

void lanes_close(lane_set *all) {
    budget_close(&all->bytes);
    budget_close(&all->pixels);
}

static bool is_overloaded(const lane *l) {
    return l->model && overload_is_on(&l->model->deployment.queue.overload);
}

static bool newest_photo_first(const share *s) {
    return is_overloaded(CONTAINER_OF(s, const lane, pixels));
}

/* In overload most requests will never run, and decoding them would take the cores from the rest.
 */
static bool has_enough_ready(const deployment *d) {
    size_t instances = 0;
    LIST_EACH (&d->replicas, replica, link, r)
        instances++;
    return d->queue.waiting_count >=
           MAX(instances, 1) * (d->batching.on ? READY_FOR_EACH_BATCH : READY_FOR_EACH_INSTANCE);
}

static lane_step *next_step(lane *l) {
    if (!list_empty(&l->finishing)) return LIST_FIRST(&l->finishing, lane_step, link);
    if (list_empty(&l->preparing)) return NULL; /* and its model may be gone */
    if (l->keeps_order || !is_overloaded(l)) return LIST_FIRST(&l->preparing, lane_step, link);
    if (has_enough_ready(&l->model->deployment)) return NULL;
    return list_owner(&l->preparing, l->preparing.prev, offsetof(lane_step, link));
}

static pool_step *take_step(pool_lane *turns) {
    lane_step *s = next_step(CONTAINER_OF(turns, lane, turns));
    if (!s) return NULL;
    list_remove(&s->link);
    return &s->step;
}

lane *lane_enter(lane_set *all, model *m) {
    LIST_EACH (&all->lanes, lane, link, l) {
        if (l->model != m) continue;
        l->users++;
        return l;
    }
    lane *l = xmalloc(sizeof *l);
    *l = (lane){.model = m, .users = 1};
    share_init(&l->bytes, &all->bytes);
    share_init(&l->pixels, &all->pixels);
    l->pixels.newest_first = newest_photo_first;
    pool_lane_init(&l->turns, &all->pool, take_step);
    list_init(&l->preparing);
    list_init(&l->finishing);
    list_append(&all->lanes, &l->link);
    return l;
}

void lane_leave(lane *l) {
    if (--l->users > 0) {
        lane_wake(l);
        return;
    }
    pool_lane_close(&l->turns);
    list_remove(&l->link);
    free(l);
}

void lane_add_step(lane *l, lane_step *s, bool finishes) {
    list_append(finishes ? &l->finishing : &l->preparing, &s->link);
    pool_wake(&l->turns);
}

void lane_wake(lane *l) {
    if (!list_empty(&l->preparing)) pool_wake(&l->turns);
}
