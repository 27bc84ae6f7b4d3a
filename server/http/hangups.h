/* Notes when a client closes its side of a socket, without reading from it. libmicrohttpd does not
 * watch a suspended connection, and misses a FIN that arrives together with data. For one thread.
 */
#pragma once

#include "base/list.h"
#include "server/event/loop.h"

typedef struct hangup {
    int socket;
    uint64_t fin_at; /* 0 until the client has finished sending; it may still be reading */
    bool is_gone;    /* nothing more can reach it */
    list link;
} hangup;

typedef struct hangup_watch {
    int epoll;
    uv_poll_t *poll;
    list half_closed;
} hangup_watch;

/* Sets errno if it fails, and then needs no closing. */
bool hangups_open(hangup_watch *w);
void hangups_close(hangup_watch *w);

/* Keeps `out` up to date. Remove it before the socket is closed. */
void hangups_add(hangup_watch *w, int socket, hangup *out);
void hangups_remove(hangup_watch *w, hangup *h);

/* Has every socket with a FIN announce it again, to a reader that waits for an edge. */
void hangups_repeat(hangup_watch *w);
