#include "server/http/shard.h"

#include <stdlib.h>

enum { MOST_HANDSHAKES = 4 };

static shard *start(shard_set *set) {
    shard *s = xmalloc(sizeof *s);
    *s = (shard){.owner = set->owner};
    struct MHD_Daemon *library = set->start(s);
    if (!library) {
        free(s);
        return NULL;
    }
    pump_open(&s->pump, library, set->rest, s);
    list_append(&set->members, &s->link);
    return s;
}

static void stop(shard *s) {
    list_remove(&s->link);
    pump_close(&s->pump);
    MHD_stop_daemon(s->pump.library);
    free(s);
}

bool shards_open(shard_set *set) {
    list_init(&set->members);
    return start(set);
}

void shards_close(shard_set *set) {
    LIST_EACH (&set->members, shard, link, s)
        stop(s);
}

shard *shards_choose(shard_set *set) {
    LIST_EACH (&set->members, shard, link, s)
        if (s->handshake_count < MOST_HANDSHAKES) return s;
    shard *fresh = start(set);
    return fresh ? fresh : CONTAINER_OF(set->members.prev, shard, link);
}

void shards_trim(shard_set *set) {
    LIST_EACH (&set->members, shard, link, s)
        if (s->connection_count == 0 && &s->link != set->members.next) stop(s);
}

bool shards_are_asleep(const shard_set *set) {
    LIST_EACH (&set->members, shard, link, s)
        if (pump_is_awake(&s->pump)) return false;
    return true;
}
