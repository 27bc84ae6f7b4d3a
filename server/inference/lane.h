/* One model's part of what all requests share: its turns in the pool, and its shares of the two
 * budgets. It lasts as long as a request is in it. */
#pragma once

#include "server/event/pool.h"
#include "server/inference/ledger.h"
#include "server/models/model.h"

typedef struct lane_set {
    pool pool;
    budget bytes;  /* bodies, inputs and replies */
    budget pixels; /* photos, from decoding to their result */
    list lanes;
} lane_set;

typedef struct lane {
    list link;
    model *model; /* NULL for requests that have none */
    size_t users;
    bool keeps_order; /* its requests run as they came, so the newest must not be read first */
    share bytes, pixels;
    pool_lane turns;
    list preparing, finishing; /* steps before a run, and after one */
} lane;

typedef struct lane_step {
    pool_step step;
    list link; /* empty once it has begun */
} lane_step;

void lanes_open(lane_set *all, const options *o);
void lanes_close(lane_set *all);

/* `m` may be NULL. It must be held for as long as the caller has steps or waits for room. */
lane *lane_enter(lane_set *all, model *m);
void lane_leave(lane *l);

/* A step that finishes a request goes before those that would start another. */
void lane_add_step(lane *l, lane_step *s, bool finishes);
/* Call it when the model's queue has become shorter. */
void lane_wake(lane *l);
