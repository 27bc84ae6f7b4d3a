/* Who may connect. Beyond the limit, a few spare connections are still accepted, each for one
 * request: that is how a probe gets its answer, and anyone else the reason. For the loop. */
#pragma once

#include "server/http/connection.h"

typedef struct admission {
    const connection_set *connections;
    shard_set *shards;
    int listener;
    uv_poll_t *knocks;
    uv_timer_t *pause;
    size_t ceiling; /* descriptors from here on go to spare connections only */
    list spares;    /* oldest first */
    size_t spare_count, most_spares;
    uint64_t quiet_until;
} admission;

/* Takes over `listener`, and hands its clients to `shards`. */
void admission_open(admission *a, int listener, const connection_set *connections,
                    shard_set *shards);
/* Closes the listener. The rest goes on working for the connections that are open. */
void admission_close(admission *a);

/* For a connection that has just been created, and one that is about to be destroyed. */
void admission_enter(admission *a, connection *c);
void admission_leave(admission *a, connection *c);
/* Fails for a spare connection, unless there is room for it by now. */
bool admission_check(admission *a, connection *c, error *err);

static inline bool admission_is_spare(const connection *c) {
    return !list_empty(&c->spare_link);
}
