#include "server/grpc/backlog.h"

#include <stdlib.h>

typedef struct chunk {
    list link;
    size_t start, end;
    char data[16 * KIB];
} chunk;

void backlog_init(backlog *b) {
    list_init(&b->chunks);
    b->held = 0;
}

static chunk *chunk_with_room(backlog *b) {
    if (!backlog_is_empty(b)) {
        chunk *last = CONTAINER_OF(b->chunks.prev, chunk, link);
        if (last->end < sizeof last->data) return last;
    }
    chunk *fresh = xmalloc(sizeof *fresh);
    fresh->start = fresh->end = 0;
    list_append(&b->chunks, &fresh->link);
    b->held += sizeof *fresh;
    return fresh;
}

void backlog_append(backlog *b, bytes data) {
    while (data.size > 0) {
        chunk *c = chunk_with_room(b);
        size_t size = MIN(data.size, sizeof c->data - c->end);
        memcpy(c->data + c->end, data.data, size);
        c->end += size;
        data = bytes_after(data, size);
    }
}

bytes backlog_peek(const backlog *b) {
    const chunk *c = LIST_FIRST(&b->chunks, chunk, link);
    return c ? (bytes){c->data + c->start, c->end - c->start} : bytes_of("");
}

static void free_chunk(backlog *b, chunk *c) {
    list_remove(&c->link);
    b->held -= sizeof *c;
    free(c);
}

void backlog_drop(backlog *b, size_t size) {
    chunk *c = LIST_FIRST(&b->chunks, chunk, link);
    if (c && (c->start += size) == c->end) free_chunk(b, c);
}

void backlog_clear(backlog *b) {
    LIST_EACH (&b->chunks, chunk, link, c)
        free_chunk(b, c);
}
