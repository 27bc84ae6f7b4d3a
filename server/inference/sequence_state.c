#include "server/inference/sequence_state.h"

#include <stdlib.h>

sequence_state *state_create(state_store *store, size_t count) {
    sequence_state *s = xcalloc(1, sizeof *s + count * sizeof *s->tensors);
    s->references = 1;
    s->store = store;
    s->count = count;
    return s;
}

static size_t room_for(const tensor *t) {
    return (t->size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
}

static bool check_growth(const charge *c, size_t size, size_t growth, error *err) {
    size_t limit = c->share->budget->terms.limit;
    if (size > limit)
        return error_set(err, ERR_TOO_LARGE,
                         "the sequence's state would take %zu bytes, and all sequences may hold "
                         "%zu (--sequence-bytes)",
                         size, limit);
    return growth == 0 || charge_check(c, c->size + growth, 0, err) ||
           error_set(err, ERR_UNAVAILABLE,
                     "sequences hold all of their %zu bytes (--sequence-bytes); end one, or try "
                     "again shortly",
                     limit);
}

bool state_make_room(sequence_state *s, const sequence_state *replaces, error *err) {
    charge *c = &s->store->bytes;
    size_t size = 0;
    for (size_t i = 0; i < s->count; i++)
        size += room_for(&s->tensors[i]);
    if (!check_growth(c, size, size - MIN(size, replaces ? replaces->size : 0), err) ||
        !(s->block = shared_arena_alloc(s->store->arena, size, err)))
        return false;
    s->size = size;
    charge_force(c, c->size + size);
    return true;
}

void state_move_in(sequence_state *s) {
    char *to = s->block;
    for (tensor *t = s->tensors; t < s->tensors + s->count; to += room_for(t++))
        t->data = t->data ? memcpy(to, t->data, t->size) : memset(to, 0, t->size);
}

sequence_state *state_hold(sequence_state *s) {
    if (s) s->references++;
    return s;
}

void state_release(sequence_state *s) {
    if (!s || --s->references > 0) return;
    state_store *store = s->store;
    if (s->block)
        shared_arena_free(store->arena, shared_arena_span(store->arena, s->block, s->size));
    charge_force(&store->bytes, store->bytes.size - s->size);
    free(s);
}
