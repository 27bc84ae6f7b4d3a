/* The time that a request waits for the main thread. For its connection's I/O thread.
 *
 * Suspending a connection and resuming it takes three system calls, which is a sixth of all that a
 * small request costs. So a request first hovers: libmicrohttpd keeps its connection, and asks for
 * the reply at every run. Only one that is kept waiting is suspended. */
#pragma once

#include "server/http/connection.h"

#define LONGEST_HOVER (2 * MILLISECOND)

typedef struct waiting_room {
    size_t hovering_count, suspended_count;
} waiting_room;

/* Zeroed, it is not waiting. */
typedef struct wait_state {
    enum { NOT_WAITING, HOVERING, SUSPENDED } state;
    uint64_t since;
    bool was_probed;
} wait_state;

/* Only from libmicrohttpd's access handler, each time that it asks for the reply in vain. */
void waiting_continue(waiting_room *room, wait_state *w, connection *c);
/* The same where it would not ask again, but go on. */
void waiting_suspend(waiting_room *room, wait_state *w, connection *c);
/* Has it ask again. Accepts one that is not waiting. */
void waiting_end(waiting_room *room, wait_state *w, connection *c);

/* Ask again and again: to find out, it may send an interim reply, if `takes_interim`. */
bool waiting_client_has_left(wait_state *w, connection *c, bool takes_interim);
