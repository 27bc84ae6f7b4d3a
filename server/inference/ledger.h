/* What requests make the front hold, charged before it is allocated. A charge is one request's, a
 * share is all of one model's, and a budget limits their sum.
 *
 * A charge that stands alone may exceed its budget, up to a ceiling, so a budget limits how much is
 * held at once and not how large a request may be. And a model that holds little may go a little
 * beyond the budget, so that another's backlog cannot shut it out. */
#pragma once

#include <pthread.h>
#include <uv.h>

#include "base/error.h"
#include "base/list.h"

/* No more than this is part of what any connection costs, and is never refused. */
#define CHARGE_FREE (16 * KIB)

/* The largest message of a request that runs no model. Those are read on the loop, and some need no
 * key. */
#define MOST_WITHOUT_MODEL (256 * KIB)

typedef struct budget_terms {
    size_t limit, ceiling;
    const char *option; /* that sets the limit, for messages */
    /* Unless 0: if no waited-for charge is given up for this long, those that wait are refused. */
    uint64_t patience;
} budget_terms;

typedef struct budget {
    budget_terms terms;
    pthread_mutex_t lock; /* of these two, and of each share's `held` */
    size_t used;
    size_t overdraft; /* what single shares hold beyond the limit */

    list line;      /* shares with charges that wait */
    size_t awaited; /* charges that were waited for, and are still held */
    bool granting, stalled;
    uv_timer_t *timer;
} budget;

typedef struct share {
    budget *budget;
    /* Whether the latest to wait goes first. May be NULL. */
    bool (*newest_first)(const struct share *s);
    size_t held;
    list waiting, in_line;
} share;

typedef struct charge charge;
/* `err` is NULL if it was granted. */
typedef void charge_answer(charge *c, const error *err);

struct charge {
    share *share;
    size_t size;

    /* Private. */
    size_t wanted;
    bool awaited;
    charge_answer *answer;
    list link;
};

void budget_open(budget *b, budget_terms terms);
void budget_close(budget *b);
size_t budget_used(budget *b);
/* Lets in what waits and now fits. Call it on the loop, after another thread has lowered a charge.
 */
void budget_grant(budget *b);

void share_init(share *s, budget *b);
void charge_init(charge *c, share *s);
/* To another share of the same budget. It must not be waiting. */
void charge_move(charge *c, share *to);

/* These two are for any thread that has the charge to itself. Both fail if it would not fit;
 * the first, if it would not once others have been charged `coming` more. */
bool charge_check(const charge *c, size_t size, size_t coming, error *err);
bool charge_resize(charge *c, size_t size, error *err);
/* For memory that an earlier charge has made possible, and that is there by now. Off the loop,
 * those who wait for room get it only when the next charge is released. */
void charge_force(charge *c, size_t size);

/* Resizes it when there is room, perhaps at once. Shares take turns, the smallest first. While no
 * waited-for charge is held, any is granted, so that what was admitted can always finish. */
void charge_wait(charge *c, size_t size, charge_answer *answer);
/* Fails unless it would be granted that size without waiting for another to finish. */
bool charge_check_wait(const charge *c, size_t size, error *err);
void charge_stop_waiting(charge *c);
void charge_release(charge *c);
