/* Maps byte strings to numbers, and finds those that a text begins with. Its edges lie in one hash
 * table, so a step costs the same in a vocabulary of any size. Zeroed, it is empty. Any number of
 * threads may read one that nobody adds to. */
#pragma once

#include "base/buffer.h"

#define TRIE_ROOT 0
/* No such node, or no value at a node. */
#define TRIE_NONE UINT32_MAX

typedef struct trie_edge {
    uint32_t key;   /* the parent, and then the byte */
    uint32_t child; /* TRIE_ROOT in a free slot */
} trie_edge;

typedef struct trie {
    trie_edge *edges;
    uint32_t *values; /* by node */
    uint32_t edge_count, slot_count;
} trie;

/* Gives the place of the key's value, which is TRIE_NONE if the key is new and lasts until the next
 * call. Fails past four million nodes. */
uint32_t *trie_add(trie *t, bytes key, error *err);
void trie_free(trie *t);

static inline trie_edge *trie_slot(const trie *t, uint32_t key) {
    uint32_t at = (uint32_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 40);
    for (;; at++) {
        trie_edge *edge = &t->edges[at & (t->slot_count - 1)];
        if (edge->key == key || edge->child == TRIE_ROOT) return edge;
    }
}

static inline uint32_t trie_step(const trie *t, uint32_t node, char byte) {
    uint32_t child = t->edges ? trie_slot(t, node << 8 | (uint8_t)byte)->child : TRIE_ROOT;
    return child == TRIE_ROOT ? TRIE_NONE : child;
}

/* These two pass TRIE_NONE on. */
static inline uint32_t trie_walk(const trie *t, uint32_t node, bytes text) {
    for (size_t i = 0; i < text.size && node != TRIE_NONE; i++)
        node = trie_step(t, node, text.data[i]);
    return node;
}

static inline uint32_t trie_value(const trie *t, uint32_t node) {
    return node == TRIE_NONE || !t->values ? TRIE_NONE : t->values[node];
}

static inline uint32_t trie_find(const trie *t, bytes key) {
    return trie_value(t, trie_walk(t, TRIE_ROOT, key));
}

/* The size of the longest start of `text` that leads from `node` to a value, or 0. */
size_t trie_longest(const trie *t, uint32_t node, bytes text, uint32_t *value);
