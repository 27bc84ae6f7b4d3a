/* The instances of libmicrohttpd among which a site's connections are spread. For its I/O thread.
 *
 * libmicrohttpd retries each unfinished TLS handshake at every run, and its manual gives no way to
 * suspend one. So a shard takes only a few at a time, and clients that stall in theirs cannot slow
 * the others. Plain HTTP never needs a second shard. */
#pragma once

#include "base/list.h"
#include "server/http/pump.h"

typedef struct shard {
    list link;
    void *owner;
    pump pump;
    size_t connection_count, handshake_count; /* kept by the connections */
    uint64_t records;                         /* the owner's */
} shard;

typedef struct shard_set {
    list members;
    void *owner;
    struct MHD_Daemon *(*start)(shard *s); /* NULL if it cannot */
    rest_chooser *rest;                    /* given the shard */
} shard_set;

/* Fill in all but `members` first. Sets errno if it fails. */
bool shards_open(shard_set *set);
/* Closes every connection, none of which may be suspended. */
void shards_close(shard_set *set);

/* For a new connection. */
shard *shards_choose(shard_set *set);
/* Stops those that are empty, but for the first. */
void shards_trim(shard_set *set);
bool shards_are_asleep(const shard_set *set);
