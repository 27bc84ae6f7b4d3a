/* The threads that do requests' heavy steps. Steps wait in lanes, and lanes take turns, so one with
 * a long backlog delays another by no more than the steps that have begun. */
#pragma once

#include <uv.h>

#include "base/list.h"

/* A pool of N threads needs this many more from libuv: one to work while the loop hands out the
 * next step, and one for a lane that has nothing under way. */
enum { POOL_EXTRA_THREADS = 2 };

typedef struct pool_step {
    void (*work)(struct pool_step *s); /* on a thread of the pool */
    void (*done)(struct pool_step *s); /* then on the loop */

    /* Private. */
    struct pool_lane *lane;
    uv_work_t request;
} pool_step;

typedef struct pool {
    size_t threads, running;
    list line; /* of lanes, in the order of their turns */
} pool;

typedef struct pool_lane {
    pool *pool;
    /* Hands over its next step. With NULL, it is not asked again until it is woken. */
    pool_step *(*take)(struct pool_lane *l);
    list in_line;
    size_t running;
} pool_lane;

void pool_init(pool *p, size_t threads);
/* Runs the loop until no step is under way. */
void pool_drain(pool *p);
/* How many threads one more step may start for itself without crowding the others. */
size_t pool_share(const pool *p);

void pool_lane_init(pool_lane *l, pool *p, pool_step *(*take)(pool_lane *));
/* None of its steps may be under way. */
void pool_lane_close(pool_lane *l);
/* It may have a step to give. */
void pool_wake(pool_lane *l);
