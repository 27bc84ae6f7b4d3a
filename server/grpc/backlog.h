/* Bytes that a stream has been sent, and will not read until earlier requests have been answered.
 * They are kept in chunks, so that it holds little more than they take. For one thread. */
#pragma once

#include "base/buffer.h"
#include "base/list.h"

typedef struct backlog {
    list chunks;
    size_t held; /* memory */
} backlog;

void backlog_init(backlog *b);
void backlog_append(backlog *b, bytes data);
/* The oldest bytes, which are none only if it is empty. */
bytes backlog_peek(const backlog *b);
/* At most as many as the last peek gave. */
void backlog_drop(backlog *b, size_t size);
void backlog_clear(backlog *b);

static inline bool backlog_is_empty(const backlog *b) {
    return b->held == 0;
}
