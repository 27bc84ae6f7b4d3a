/* The state of one encoding, on the thread that asked for it: text on its way to becoming tokens,
 * and the memory that it may still take. The first failure is kept in `err`, after which nothing
 * more is written, so loops need not check. */
#pragma once

#include "base/buffer.h"

/* Borrowed UTF-8. For each byte, `origins` tells where in the caller's text the character that it
 * came from begins. */
typedef struct passage {
    const char *data;
    const uint32_t *origins;
    size_t size;
} passage;

static inline passage passage_slice(passage p, size_t start, size_t end) {
    return (passage){p.data + start, p.origins + start, end - start};
}

static inline bytes passage_text(passage p) {
    return (bytes){p.data, p.size};
}

/* A passage that is being written. */
typedef struct draft {
    char *data;
    uint32_t *origins;
    size_t size, capacity;
} draft;

static inline passage draft_view(const draft *d) {
    return (passage){d->data, d->origins, d->size};
}

/* A token before the template is applied. */
typedef struct piece {
    uint32_t id, word;
    uint32_t first, last; /* the origins of its first byte and its last */
    bool added;
} piece;

enum { MAX_STEPS = 24 };

typedef struct workspace {
    size_t allowance;
    error *err;
    bool failed;

    uint32_t text_start; /* the origin that counts as the very beginning */
    draft normalized[2], split[MAX_STEPS];
    buffer origins, scratch[2];
    struct pcre2_real_match_data_8 *match;

    buffer pieces;
    size_t enough; /* of them */
    uint32_t word_count;
} workspace;

void workspace_free(workspace *w);
/* Yields false. */
bool workspace_fail(workspace *w, error_kind kind, const char *reason);
/* Takes from the allowance for good. */
bool workspace_charge(workspace *w, size_t size);
bool workspace_grow(workspace *w, buffer *b, size_t more);
bool draft_grow(workspace *w, draft *d, size_t more);

/* Lengthens one of its buffers, and gives the new part. NULL after a failure. */
static inline void *workspace_extend(workspace *w, buffer *b, size_t more) {
    if ((!b->data || b->capacity - b->size < more) && !workspace_grow(w, b, more)) return NULL;
    b->size += more;
    return b->data + b->size - more;
}

static inline bool draft_reserve(workspace *w, draft *d, size_t more) {
    return (d->data && d->capacity - d->size >= more) || draft_grow(w, d, more);
}

static inline void draft_put(workspace *w, draft *d, bytes text, uint32_t origin) {
    if (!draft_reserve(w, d, text.size)) return;
    for (size_t i = 0; i < text.size; i++) {
        d->data[d->size] = text.data[i];
        d->origins[d->size++] = origin;
    }
}

void draft_put_char(workspace *w, draft *d, uint32_t c, uint32_t origin);
void draft_copy_text(workspace *w, draft *d, passage p);

static inline piece *workspace_pieces(const workspace *w) {
    return (piece *)(void *)w->pieces.data;
}

static inline size_t workspace_piece_count(const workspace *w) {
    return w->pieces.size / sizeof(piece);
}

/* Whatever makes pieces returns this, and whatever feeds it stops when it is false. */
static inline bool workspace_wants_more(const workspace *w) {
    return !w->failed && workspace_piece_count(w) < w->enough;
}

/* Adds a piece of the current word. `text` is not empty. */
static inline void workspace_emit(workspace *w, uint32_t id, passage text, bool added) {
    piece *p = workspace_extend(w, &w->pieces, sizeof *p);
    if (p) *p = (piece){id, w->word_count, text.origins[0], text.origins[text.size - 1], added};
}
