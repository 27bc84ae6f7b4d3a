#include "server/scheduler/overload.h"

#include "base/clock.h"

/* A burst has all arrived by then, and steady clients are no more than they were. */
#define GROWTH_LASTS_FROM SECOND
/* Whoever leaves sooner says nothing of the queue. */
#define LOSS_COUNTS_FROM (100 * MILLISECOND)

/* Three events close together are enough, and so is a steady one in eight. */
#define WEIGHT (1.0F / 16)
#define THRESHOLD (1.0F / 8)

static void note(overload *o, bool speaks_for_it) {
    o->evidence += WEIGHT * ((float)speaks_for_it - o->evidence);
}

void overload_note_arrival(overload *o, size_t length, bool is_full, uint64_t waited) {
    if (length == 0) *o = (overload){0};
    if ((length > o->longest || is_full) && waited >= GROWTH_LASTS_FROM) note(o, true);
    o->longest = MAX(o->longest, length);
}

void overload_note_answer(overload *o) {
    note(o, false);
}

void overload_note_loss(overload *o, uint64_t waited) {
    if (waited >= LOSS_COUNTS_FROM) note(o, true);
}

bool overload_is_on(const overload *o) {
    return o->evidence > THRESHOLD;
}
