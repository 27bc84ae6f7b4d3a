/* RFC 1951 describes the format. The data is read twice: to count symbols, and to write them. */
#include "image/huffman.h"

#include <stdlib.h>
#include <string.h>

#include "image/vector.h"

enum {
    END_OF_BLOCK = 256,
    SYMBOLS = 286,
    MIN_MATCH = 3,
    MAX_MATCH = 258,
    MAX_BITS = 14, /* so that four codes fit a word, beside the bits left over */
    WORD = sizeof(uint64_t),
};

typedef struct code {
    uint16_t bits, length;
} code;

typedef struct bit_writer {
    uint8_t *at;
    uint64_t pending;
    unsigned count;
} bit_writer;

static ALWAYS_INLINE void put(bit_writer *w, uint64_t bits, unsigned count) {
    w->pending |= bits << w->count;
    w->count += count;
    memcpy(w->at, &w->pending, WORD);
    w->at += w->count / 8;
    w->pending >>= w->count & ~7U;
    w->count %= 8;
}

static ALWAYS_INLINE void put_four(bit_writer *w, const code *codes, const uint8_t *data) {
    code a = codes[data[0]], b = codes[data[1]], c = codes[data[2]], d = codes[data[3]];
    uint64_t low = a.bits | (uint64_t)b.bits << a.length;
    uint64_t high = c.bits | (uint64_t)d.bits << c.length;
    unsigned half = a.length + b.length;
    put(w, low | high << half, half + c.length + d.length);
}

static ALWAYS_INLINE uint64_t word_at(const uint8_t *data) {
    uint64_t word;
    memcpy(&word, data, WORD);
    return word;
}

/* The whole words of zeros at `data`, in bytes, if they are enough to be worth a match. */
static ALWAYS_INLINE size_t run_at(const uint8_t *data, size_t size) {
    size_t run = 2 * (size_t)WORD;
    if (size < run || (word_at(data) | word_at(data + WORD))) return 0;
    while (run + WORD <= size && word_at(data + run) == 0)
        run += WORD;
    return run;
}

/* A run is one zero, and then matches that each repeat the byte before them. */
typedef struct match {
    unsigned symbol, extra, extra_bits;
} match;

static ALWAYS_INLINE match take_match(size_t *rest) {
    size_t length = *rest <= MAX_MATCH ? *rest : MIN(*rest - MIN_MATCH, MAX_MATCH);
    *rest -= length;
    if (length == MAX_MATCH) return (match){SYMBOLS - 1, 0, 0};
    unsigned over = (unsigned)length - MIN_MATCH, bits = over < 8 ? 0 : 29 - __builtin_clz(over);
    return (match){END_OF_BLOCK + 1 + 4 * bits + (over >> bits), over & ((1U << bits) - 1), bits};
}

static void count_symbols(const uint8_t *data, size_t size, uint32_t *counts) {
    /* With one table, each increment of a common byte would wait for the last. */
    uint32_t lanes[WORD][256] = {0};
    size_t at = 0;
    while (at + WORD <= size) {
        size_t run = run_at(data + at, size - at);
        if (run) {
            counts[0]++;
            for (size_t rest = run - 1; rest > 0;)
                counts[take_match(&rest).symbol]++;
        } else {
            for (size_t i = 0; i < WORD; i++)
                lanes[i][data[at + i]]++;
        }
        at += run ? run : WORD;
    }
    while (at < size)
        counts[data[at++]]++;
    for (size_t i = 0; i < WORD; i++)
        for (size_t byte = 0; byte < 256; byte++)
            counts[byte] += lanes[i][byte];
    counts[END_OF_BLOCK]++;
}

SHIFT_HEAVY static bit_writer put_symbols(bit_writer w, const code *restrict codes,
                                          const uint8_t *restrict data, size_t size) {
    size_t at = 0;
    while (at + WORD <= size) {
        size_t run = run_at(data + at, size - at);
        if (run) {
            put(&w, codes[0].bits, codes[0].length);
            for (size_t rest = run - 1; rest > 0;) {
                match m = take_match(&rest);
                code c = codes[m.symbol];
                /* The last bit, a zero, is the code for a distance of 1. */
                put(&w, c.bits | (uint64_t)m.extra << c.length, c.length + m.extra_bits + 1);
            }
        } else {
            put_four(&w, codes, data + at);
            put_four(&w, codes, data + at + 4);
        }
        at += run ? run : WORD;
    }
    for (; at < size; at++)
        put(&w, codes[data[at]].bits, codes[data[at]].length);
    put(&w, codes[END_OF_BLOCK].bits, codes[END_OF_BLOCK].length);
    return w;
}

typedef struct node {
    uint32_t weight;
    uint16_t symbol, parent, depth;
} node;

static int by_weight(const void *a, const void *b) {
    const node *x = a, *y = b;
    return x->weight != y->weight ? (x->weight > y->weight ? 1 : -1) : x->symbol - y->symbol;
}

/* Joins sorted leaves into Huffman's tree. Branches come out sorted too, so the two lightest nodes
 * are always at the front of one list or the other. */
static void grow_tree(node *nodes, size_t leaves) {
    size_t leaf = 0, branch = leaves, root = 2 * leaves - 2;
    for (size_t next = leaves; next <= root; next++) {
        nodes[next] = (node){0};
        for (int i = 0; i < 2; i++) {
            bool is_leaf =
                leaf < leaves && (branch == next || nodes[leaf].weight <= nodes[branch].weight);
            node *child = &nodes[is_leaf ? leaf++ : branch++];
            child->parent = (uint16_t)next;
            nodes[next].weight += child->weight;
        }
    }
    for (size_t i = root; i-- > 0;)
        nodes[i].depth = nodes[nodes[i].parent].depth + 1;
}

static void choose_lengths(const uint32_t *counts, code *codes) {
    node nodes[2 * SYMBOLS] = {0};
    size_t leaves = 0;
    for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
        if (counts[symbol]) nodes[leaves++] = (node){counts[symbol], .symbol = (uint16_t)symbol};
    qsort(nodes, leaves, sizeof *nodes, by_weight);

    /* The first leaf is the deepest. Taking rare symbols for less rare makes the tree shallower. */
    grow_tree(nodes, leaves);
    for (uint32_t least = 2; nodes[0].depth > MAX_BITS; least *= 2) {
        for (size_t i = 0; i < leaves; i++)
            nodes[i].weight = MAX(nodes[i].weight, least);
        grow_tree(nodes, leaves);
    }
    for (size_t i = 0; i < leaves; i++)
        codes[nodes[i].symbol].length = nodes[i].depth;
}

/* Codes are sent from their highest bit, and everything else from its lowest. */
static uint16_t reversed(unsigned bits, unsigned length) {
    unsigned result = 0;
    for (unsigned i = 0; i < length; i++)
        result = result << 1 | (bits >> i & 1);
    return (uint16_t)result;
}

static void assign_bits(code *codes) {
    for (unsigned length = 1, next = 0; length <= MAX_BITS; length++, next <<= 1)
        for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
            if (codes[symbol].length == length) codes[symbol].bits = reversed(next++, length);
}

static void put_header(bit_writer *w, const code *codes) {
    enum { DYNAMIC_BLOCK = 2 << 1, DISTANCES = 2, LENGTH_CODES = 19, REPEAT_CODES = 3 };
    put(w, DYNAMIC_BLOCK, 3);
    put(w, SYMBOLS - 257, 5);
    put(w, DISTANCES - 1, 5);
    put(w, LENGTH_CODES - 4, 4);
    /* The lengths are coded too. Here each takes a plain four bits, and none is repeated. */
    for (unsigned i = 0; i < LENGTH_CODES; i++)
        put(w, i < REPEAT_CODES ? 0 : 4, 3);
    for (size_t i = 0; i < SYMBOLS + DISTANCES; i++)
        put(w, reversed(i < SYMBOLS ? codes[i].length : 1, 4), 4);
}

/* An empty stored block is the format's way to a whole byte. */
static void put_padding(bit_writer *w) {
    put(w, 0, 3);
    put(w, 0, (8 - w->count) % 8);
    put(w, 0xffff0000, 32);
}

size_t huffman_deflate(const uint8_t *data, size_t size, uint8_t *out) {
    uint32_t counts[SYMBOLS] = {0};
    code codes[SYMBOLS] = {0};
    count_symbols(data, size, counts);
    choose_lengths(counts, codes);
    assign_bits(codes);

    bit_writer w = {.at = out};
    put_header(&w, codes);
    w = put_symbols(w, codes, data, size);
    put_padding(&w);
    return (size_t)(w.at - out);
}
