#include "text/workspace.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/text.h"

enum { FIRST_CAPACITY = 256 };

void workspace_free(workspace *w) {
    for (size_t i = 0; i < COUNT_OF(w->normalized); i++)
        free(w->normalized[i].origins);
    for (size_t i = 0; i < COUNT_OF(w->split); i++)
        free(w->split[i].origins);
    for (size_t i = 0; i < COUNT_OF(w->scratch); i++)
        buffer_free(&w->scratch[i]);
    buffer_free(&w->origins);
    buffer_free(&w->pieces);
    pcre2_match_data_free(w->match);
}

bool workspace_fail(workspace *w, error_kind kind, const char *reason) {
    if (!w->failed) error_format(w->err, kind, "%s", reason);
    w->failed = true;
    return false;
}

bool workspace_charge(workspace *w, size_t size) {
    if (w->failed || size > w->allowance)
        return workspace_fail(w, ERR_TOO_LARGE,
                              "the text needs too much memory to tokenize; send less of it");
    w->allowance -= size;
    return true;
}

/* Resizes an array to hold `needed` items, and more so that appending takes linear time. */
static void *enlarge(workspace *w, void *items, size_t item_size, size_t *capacity, size_t needed) {
    size_t larger = MAX(needed, MAX(*capacity + *capacity / 2, FIRST_CAPACITY));
    if (!workspace_charge(w, (larger - *capacity) * item_size)) return NULL;
    void *moved = realloc(items, larger * item_size);
    if (moved)
        *capacity = larger;
    else
        workspace_fail(w, ERR_UNAVAILABLE, "the server is out of memory; try again shortly");
    return moved;
}

bool workspace_grow(workspace *w, buffer *b, size_t more) {
    char *data = enlarge(w, b->data, 1, &b->capacity, b->size + more);
    if (data) b->data = data;
    return data != NULL;
}

/* One block holds the origins, and then the text. */
bool draft_grow(workspace *w, draft *d, size_t more) {
    size_t before = d->capacity;
    uint32_t *origins = enlarge(w, d->origins, sizeof *origins + 1, &d->capacity, d->size + more);
    if (!origins) return false;
    d->origins = origins;
    d->data = memmove(origins + d->capacity, origins + before, d->size);
    return true;
}

void draft_put_char(workspace *w, draft *d, uint32_t c, uint32_t origin) {
    char text[4];
    draft_put(w, d, (bytes){text, (size_t)(utf8_write(text, c) - text)}, origin);
}

void draft_copy_text(workspace *w, draft *d, passage p) {
    if (p.size == 0 || !draft_reserve(w, d, p.size)) return;
    memcpy(d->data + d->size, p.data, p.size);
    memcpy(d->origins + d->size, p.origins, p.size * sizeof *p.origins);
    d->size += p.size;
}
