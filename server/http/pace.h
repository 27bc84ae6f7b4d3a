/* Whether a client moves a body or a reply fast enough. A timeout that each byte starts again would
 * let a trickle hold the server's memory for ever. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* Bytes a second, over each --client-timeout, below which a client is given up on. */
enum { SLOWEST_PACE = 1024 };

/* Zeroed, it starts at the next look. */
typedef struct pace {
    uint64_t began, judge_at, moved;
} pace;

static inline bool pace_is_due(const pace *p, uint64_t now) {
    return now >= p->judge_at;
}

/* `moved` is the total so far. */
static inline bool pace_is_kept(pace *p, uint64_t moved, uint64_t period, uint64_t now) {
    if (!pace_is_due(p, now)) return true;
    bool kept = !p->began || (double)(moved - p->moved) >= SLOWEST_PACE * clock_seconds(period);
    *p = (pace){p->began ? p->began : now, now + period, moved};
    return kept;
}
