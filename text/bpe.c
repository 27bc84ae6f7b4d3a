/* Byte-pair encoding starts from a token for each character, and makes the merge of lowest rank,
 * leftmost first, until none is left. A word is done in runs, between the places that no merge
 * spans: some tokenizers take a whole text for one word. */
#include <stdlib.h>

#include "text/merge_table.h"
#include "text/subword.h"
#include "text/unicode.h"

#define NO_SYMBOL UINT32_MAX

typedef struct bpe {
    const trie *ids;
    merge_table *merges;
    buffer prefix, suffix; /* of each character but a word's first; of its last */
    uint32_t unknown;      /* without one, what is unknown is dropped */
    bool lacks_unknown;    /* though it names one */
    bool fuses_unknown, prefers_whole_words;
    byte_tokens fallback;
} bpe;

static void *read_bpe(component *c, const vocabulary *words, tokenizer_file *file) {
    bpe *m = xcalloc(1, sizeof *m);
    m->ids = &words->ids;
    if (json_number_value(component_take(c, "dropout")) != 0)
        component_fail(c, ERR_UNSUPPORTED, "'dropout' is not supported, as it makes ids random");
    bytes prefix = component_text(c, "continuing_subword_prefix", "");
    bytes suffix = component_text(c, "end_of_word_suffix", "");
    buffer_append(&m->prefix, prefix.data, prefix.size);
    buffer_append(&m->suffix, suffix.data, suffix.size);
    m->fuses_unknown = component_flag(c, "fuse_unk", false);
    m->prefers_whole_words = component_flag(c, "ignore_merges", false);
    byte_tokens_find(&m->fallback, words, component_flag(c, "byte_fallback", false));

    /* Byte-level files name one that they lack, and never need. */
    bytes unknown = component_text(c, "unk_token", "");
    m->unknown = unknown.size > 0 ? vocabulary_id(words, unknown) : NO_TOKEN;
    m->lacks_unknown = unknown.size > 0 && m->unknown == NO_TOKEN;

    if (!file->merges.at) component_fail(c, ERR_INVALID, "it has no 'merges'");
    c->failed = c->failed || !(m->merges = merge_table_read(&file->merges, words, prefix));
    return m;
}

static void free_bpe(void *model) {
    bpe *m = model;
    merge_table_free(m->merges);
    buffer_free(&m->prefix);
    buffer_free(&m->suffix);
    free(m);
}

typedef struct symbol {
    uint32_t id;
    uint32_t start, end; /* in the word */
    uint32_t previous, next;
    uint32_t rank; /* of its merge with the next */
} symbol;

typedef struct run {
    const bpe *model;
    workspace *w;
    passage word;
    buffer *symbols;
    buffer *heap; /* of ranks, each above the index of its symbol; stale ones stay in it */
} run;

static symbol *symbol_at(const run *r, size_t index) {
    return (symbol *)(void *)r->symbols->data + index;
}

static void heap_push(const run *r, uint64_t entry) {
    if (!workspace_extend(r->w, r->heap, sizeof entry)) return;
    uint64_t *heap = (uint64_t *)(void *)r->heap->data;
    size_t at = r->heap->size / sizeof entry - 1;
    for (; at > 0 && heap[(at - 1) / 2] > entry; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
}

static uint64_t heap_pop(const run *r) {
    uint64_t *heap = (uint64_t *)(void *)r->heap->data, least = heap[0];
    r->heap->size -= sizeof least;
    size_t count = r->heap->size / sizeof least, at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1] < heap[child];
        if (heap[count] <= heap[child]) break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return least;
}

static void rank_symbol(const run *r, uint32_t index) {
    symbol *s = symbol_at(r, index);
    s->rank = s->next == NO_SYMBOL
                  ? NO_MERGE
                  : merge_table_rank(r->model->merges, s->id, symbol_at(r, s->next)->id);
    if (s->rank != NO_MERGE) heap_push(r, (uint64_t)s->rank << 32 | index);
}

static void merge_with_next(const run *r, uint32_t index) {
    symbol *s = symbol_at(r, index), *gone = symbol_at(r, s->next);
    s->id = merge_table_result(r->model->merges, s->rank);
    s->end = gone->end;
    s->next = gone->next;
    gone->rank = NO_MERGE;
    if (s->next != NO_SYMBOL) symbol_at(r, s->next)->previous = index;
    if (s->previous != NO_SYMBOL) rank_symbol(r, s->previous);
    rank_symbol(r, index);
}

static void finish_run(const run *r) {
    size_t count = r->symbols->size / sizeof(symbol);
    if (count == 0) return;
    symbol_at(r, count - 1)->next = NO_SYMBOL;
    for (uint32_t i = 0; i < count; i++)
        rank_symbol(r, i);
    while (r->heap->size > 0) {
        uint64_t entry = heap_pop(r);
        if (symbol_at(r, (uint32_t)entry)->rank == entry >> 32) merge_with_next(r, (uint32_t)entry);
    }
    for (uint32_t i = 0; i != NO_SYMBOL; i = symbol_at(r, i)->next) {
        const symbol *s = symbol_at(r, i);
        workspace_emit(r->w, s->id, passage_slice(r->word, s->start, s->end), false);
    }
    r->symbols->size = 0;
}

static void add_symbol(const run *r, uint32_t id, size_t start, size_t end) {
    size_t count = r->symbols->size / sizeof(symbol);
    if (count > 0 && !merge_table_may_join(r->model->merges, symbol_at(r, count - 1)->id, id))
        finish_run(r);
    uint32_t index = (uint32_t)(r->symbols->size / sizeof(symbol));
    symbol *s = workspace_extend(r->w, r->symbols, sizeof *s);
    if (s) *s = (symbol){id, (uint32_t)start, (uint32_t)end, index - 1, index + 1, NO_MERGE};
}

/* A character, with the prefix before it and the suffix after it. */
typedef struct spelling {
    bytes parts[3];
} spelling;

static spelling spell(const run *r, size_t start, size_t end) {
    return (spelling){{{r->model->prefix.data, start > 0 ? r->model->prefix.size : 0},
                       {r->word.data + start, end - start},
                       {r->model->suffix.data, end == r->word.size ? r->model->suffix.size : 0}}};
}

static uint32_t id_of(const bpe *m, const spelling *s) {
    uint32_t node = TRIE_ROOT;
    for (size_t i = 0; i < COUNT_OF(s->parts); i++)
        node = trie_walk(m->ids, node, s->parts[i]);
    return trie_value(m->ids, node);
}

static bool add_bytes(const run *r, const spelling *s, size_t start, size_t end) {
    const byte_tokens *fallback = &r->model->fallback;
    for (size_t i = 0; i < COUNT_OF(s->parts); i++)
        if (!byte_tokens_can_spell(fallback, s->parts[i])) return false;
    for (size_t i = 0; i < COUNT_OF(s->parts); i++)
        for (size_t j = 0; j < s->parts[i].size; j++)
            add_symbol(r, fallback->ids[(uint8_t)s->parts[i].data[j]], start, end);
    return true;
}

/* Unknown characters wait here in case more follow. As in the library, they wait past those that
 * are spelt in bytes. */
typedef struct unknown_run {
    size_t start, end; /* both 0 while there are none */
} unknown_run;

static void add_unknown(const run *r, unknown_run *waiting) {
    if (waiting->end > 0) add_symbol(r, r->model->unknown, waiting->start, waiting->end);
    *waiting = (unknown_run){0};
}

static void cut_bpe(const void *model, workspace *w, passage word) {
    const bpe *m = model;
    uint32_t id = m->prefers_whole_words ? trie_find(m->ids, passage_text(word)) : NO_TOKEN;
    if (id != NO_TOKEN) {
        workspace_emit(w, id, word, false);
        return;
    }
    run r = {m, w, word, &w->scratch[0], &w->scratch[1]};
    r.symbols->size = r.heap->size = 0;
    unknown_run waiting = {0};
    for (size_t at = 0, end; at < word.size; at = end) {
        if (!workspace_wants_more(w)) return;
        end = at + char_size(word.data[at]);
        spelling s = spell(&r, at, end);
        if ((id = id_of(m, &s)) != NO_TOKEN) {
            add_unknown(&r, &waiting);
            add_symbol(&r, id, at, end);
        } else if (add_bytes(&r, &s, at, end)) {
            continue;
        } else if (m->lacks_unknown) {
            workspace_fail(w, ERR_INVALID,
                           "the text has a character with no token, and the tokenizer's unk_token "
                           "is not in its vocabulary");
        } else if (m->unknown != NO_TOKEN) {
            if (!m->fuses_unknown) add_unknown(&r, &waiting);
            waiting = (unknown_run){waiting.end > 0 ? waiting.start : at, end};
        }
    }
    add_unknown(&r, &waiting);
    finish_run(&r);
}

const subword_kind subword_bpe = {"BPE", read_bpe, free_bpe, cut_bpe};
