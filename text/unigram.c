/* Unigram takes the split whose tokens' scores have the highest sum. A place that no token spans is
 * on every path, so all before it is settled there, and a long word needs little memory. */
#include <math.h>
#include <stdlib.h>

#include "text/subword.h"
#include "text/unicode.h"

enum { UNKNOWN_PENALTY = 10 };

typedef struct unigram {
    const trie *ids;
    double *scores, unknown_score;
    uint32_t unknown;
    byte_tokens fallback;
} unigram;

static void *read_unigram(component *c, const vocabulary *words, tokenizer_file *file) {
    unigram *m = xcalloc(1, sizeof *m);
    size_t count = file->scores.size / sizeof *m->scores;
    if (count == 0) component_fail(c, ERR_INVALID, "'vocab' must be a list of [text, score]");
    m->ids = &words->ids;
    m->scores = (double *)(void *)file->scores.data;
    file->scores = (buffer){0};
    m->unknown = component_number(c, "unk_id", (uint32_t)count - 1, NO_TOKEN);
    byte_tokens_find(&m->fallback, words, component_flag(c, "byte_fallback", false));

    double lowest = INFINITY;
    for (size_t id = 0; id < count; id++)
        lowest = MIN(lowest, m->scores[id]);
    m->unknown_score = lowest - UNKNOWN_PENALTY;
    return m;
}

static void free_unigram(void *model) {
    unigram *m = model;
    free(m->scores);
    free(m);
}

/* The best path to one place, by its last token. Its size is 0 while there is none. */
typedef struct node {
    double score;
    uint32_t id, size;
} node;

/* Has a node for each byte since the last settled place, as far as any token has reached. */
typedef struct lattice {
    workspace *w;
    buffer *nodes;
} lattice;

static node *node_at(lattice l, size_t at) {
    return (node *)(void *)l.nodes->data + at;
}

static size_t node_count(lattice l) {
    return l.nodes->size / sizeof(node);
}

static bool reach(lattice l, size_t at) {
    size_t more = at < node_count(l) ? 0 : (at + 1 - node_count(l)) * sizeof(node);
    void *added = workspace_extend(l.w, l.nodes, more);
    if (added) memset(added, 0, more);
    return added != NULL;
}

/* On a tie the earlier offer stays. */
static void offer(lattice l, size_t from, size_t size, uint32_t id, double score) {
    if (from + size >= node_count(l) && !reach(l, from + size)) return;
    node *to = node_at(l, from + size);
    score += node_at(l, from)->score;
    if (to->size == 0 || score > to->score) *to = (node){score, id, (uint32_t)size};
}

static void offer_all(const unigram *m, lattice l, passage text, size_t from) {
    size_t first_size = char_size(text.data[from]);
    bool is_known = false;
    uint32_t at = TRIE_ROOT;
    for (size_t size = 1; from + size <= text.size && at != TRIE_NONE; size++) {
        at = trie_step(m->ids, at, text.data[from + size - 1]);
        uint32_t id = trie_value(m->ids, at);
        if (id == NO_TOKEN) continue;
        offer(l, from, size, id, m->scores[id]);
        is_known |= size == first_size;
    }
    if (!is_known) offer(l, from, first_size, m->unknown, m->unknown_score);
}

static void emit_unknown(const unigram *m, workspace *w, passage text) {
    uint32_t id = trie_find(m->ids, passage_text(text));
    if (m->unknown == NO_TOKEN) {
        workspace_fail(w, ERR_INVALID,
                       "the text has a character with no token, and the tokenizer has no unk_id");
    } else if (id == NO_TOKEN && byte_tokens_can_spell(&m->fallback, passage_text(text))) {
        for (size_t i = 0; i < text.size; i++)
            workspace_emit(w, m->fallback.ids[(uint8_t)text.data[i]], text, false);
    } else {
        workspace_emit(w, id == NO_TOKEN ? m->unknown : id, text, false);
    }
}

static void emit_path(const unigram *m, lattice l, passage text) {
    /* Moves each token from the node where it ends to that where it starts. */
    node carried = *node_at(l, text.size);
    for (size_t at = text.size; at > 0;) {
        at -= carried.size;
        node earlier = *node_at(l, at);
        *node_at(l, at) = carried;
        carried = earlier;
    }
    for (size_t at = 0, end; at < text.size; at = end) {
        uint32_t id = node_at(l, at)->id;
        end = at + node_at(l, at)->size;
        while (id == m->unknown && end < text.size && node_at(l, end)->id == id)
            end += node_at(l, end)->size;
        if (id == m->unknown)
            emit_unknown(m, l.w, passage_slice(text, at, end));
        else
            workspace_emit(l.w, id, passage_slice(text, at, end), false);
    }
}

static void cut_unigram(const void *model, workspace *w, passage word) {
    const unigram *m = model;
    lattice l = {w, &w->scratch[0]};
    /* The sum is carried on, since how it rounds decides between equal splits. */
    for (double sum = 0; word.size > 0 && workspace_wants_more(w);) {
        l.nodes->size = 0;
        if (!reach(l, 0)) return;
        node_at(l, 0)->score = sum;
        size_t at = 0;
        do {
            offer_all(m, l, word, at);
            if (w->failed) return;
            at += char_size(word.data[at]);
        } while (at < word.size && (at + 1 < node_count(l) || node_at(l, at)->id == m->unknown));
        sum = node_at(l, at)->score;
        emit_path(m, l, passage_slice(word, 0, at));
        word = passage_slice(word, at, word.size);
    }
}

const subword_kind subword_unigram = {"Unigram", read_unigram, free_unigram, cut_unigram};
