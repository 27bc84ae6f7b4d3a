/* A way for a lower layer to say that something has happened, to whoever waits for it. */
#pragma once

#include "base/list.h"

typedef struct waiter {
    list link;
    void (*wake)(struct waiter *w);
} waiter;

/* Empties `line`, and wakes each. One that joins it again meanwhile waits for the next time. */
static inline void waiters_wake(list *line) {
    list woken;
    list_init(&woken);
    list_splice(&woken, line);
    for (waiter *w; (w = LIST_FIRST(&woken, waiter, link));) {
        list_remove(&w->link);
        w->wake(w);
    }
}
