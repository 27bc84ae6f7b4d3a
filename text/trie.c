#include "text/trie.h"

#include <stdlib.h>

enum { FIRST_SLOTS = 256, MAX_SLOTS = 1 << 23 };

/* The table stays under half full, which keeps probes short. */
static bool make_room(trie *t, error *err) {
    if (t->edge_count + 1 < t->slot_count / 2) return true;
    if (t->slot_count == MAX_SLOTS)
        return error_set(err, ERR_TOO_LARGE, "its tokens have more than %d different beginnings",
                         MAX_SLOTS / 2);
    trie old = *t;
    t->slot_count = MAX(old.slot_count * 2, FIRST_SLOTS);
    t->edges = xcalloc(t->slot_count, sizeof *t->edges);
    t->values = xrealloc(t->values, t->slot_count / 2, sizeof *t->values);
    if (!old.edges) t->values[TRIE_ROOT] = TRIE_NONE;
    for (uint32_t i = 0; old.edges && i < old.slot_count; i++)
        if (old.edges[i].child != TRIE_ROOT) *trie_slot(t, old.edges[i].key) = old.edges[i];
    free(old.edges);
    return true;
}

uint32_t *trie_add(trie *t, bytes key, error *err) {
    uint32_t node = TRIE_ROOT;
    for (size_t i = 0; make_room(t, err); i++) {
        if (i == key.size) return &t->values[node];
        uint32_t step = node << 8 | (uint8_t)key.data[i];
        trie_edge *edge = trie_slot(t, step);
        if (edge->child == TRIE_ROOT) {
            *edge = (trie_edge){step, ++t->edge_count};
            t->values[edge->child] = TRIE_NONE;
        }
        node = edge->child;
    }
    return NULL;
}

void trie_free(trie *t) {
    free(t->edges);
    free(t->values);
    *t = (trie){0};
}

size_t trie_longest(const trie *t, uint32_t node, bytes text, uint32_t *value) {
    size_t longest = 0;
    for (size_t i = 0; i < text.size && node != TRIE_NONE; i++) {
        node = trie_step(t, node, text.data[i]);
        if (trie_value(t, node) == TRIE_NONE) continue;
        *value = t->values[node];
        longest = i + 1;
    }
    return longest;
}
