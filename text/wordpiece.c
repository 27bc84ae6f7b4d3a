/* WordPiece takes the longest token that fits, again and again. WordLevel only looks a word up. */
#include <stdlib.h>

#include "text/subword.h"
#include "text/unicode.h"

typedef struct wordpiece {
    const trie *ids;
    uint32_t unknown;
    uint32_t continuation; /* the node that "##" leads to */
    size_t longest_word;   /* in characters */
} wordpiece;

static void *read_wordlevel(component *c, const vocabulary *words, tokenizer_file *file) {
    (void)file;
    wordpiece *m = xcalloc(1, sizeof *m);
    m->ids = &words->ids;
    bytes unknown = component_text(c, "unk_token", NULL);
    c->failed = c->failed || !vocabulary_require(words, "unk_token", unknown, &m->unknown, c->err);
    return m;
}

static void cut_wordlevel(const void *model, workspace *w, passage word) {
    const wordpiece *m = model;
    uint32_t id = trie_find(m->ids, passage_text(word));
    workspace_emit(w, id == NO_TOKEN ? m->unknown : id, word, false);
}

static void *read_wordpiece(component *c, const vocabulary *words, tokenizer_file *file) {
    wordpiece *m = read_wordlevel(c, words, file);
    bytes prefix = component_text(c, "continuing_subword_prefix", "##");
    m->continuation = trie_walk(m->ids, TRIE_ROOT, prefix);
    m->longest_word = component_number(c, "max_input_chars_per_word", UINT32_MAX, 100);
    return m;
}

static bool has_more_chars(passage word, size_t most) {
    if (word.size <= most) return false;
    size_t at = 0;
    for (; at < word.size && most > 0; most--)
        at += char_size(word.data[at]);
    return at < word.size;
}

static bool match_parts(const wordpiece *m, workspace *w, passage word) {
    for (size_t at = 0, size; at < word.size; at += size) {
        uint32_t id = NO_TOKEN, from = at == 0 ? TRIE_ROOT : m->continuation;
        size = trie_longest(m->ids, from, bytes_after(passage_text(word), at), &id);
        if (size == 0) return false;
        workspace_emit(w, id, passage_slice(word, at, at + size), false);
    }
    return true;
}

static void cut_wordpiece(const void *model, workspace *w, passage word) {
    const wordpiece *m = model;
    size_t before = w->pieces.size;
    if (!has_more_chars(word, m->longest_word) && match_parts(m, w, word)) return;
    w->pieces.size = before;
    workspace_emit(w, m->unknown, word, false);
}

const subword_kind subword_wordpiece = {"WordPiece", read_wordpiece, free, cut_wordpiece};
const subword_kind subword_wordlevel = {"WordLevel", read_wordlevel, free, cut_wordlevel};
