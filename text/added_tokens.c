#include "text/added_tokens.h"

#include <stdlib.h>

typedef struct rules {
    bool special, single_word, swallows_left, swallows_right;
} rules;

static rules *rules_of(const added_tokens *a, uint32_t id) {
    return (rules *)(void *)a->rules.data + id;
}

static bool seek(added_finder *finder, bytes text, uint32_t id, error *err) {
    if (text.size == 0) return true;
    if (text.size > MAX_TOKEN_SIZE)
        return error_set(err, ERR_TOO_LARGE, "it normalizes to more than %d bytes", MAX_TOKEN_SIZE);
    uint32_t *known = trie_add(&finder->ids, text, err);
    if (known) *known = id;
    finder->first_bytes[(uint8_t)*text.data] = true;
    return known != NULL;
}

static bool seek_normalized(added_tokens *a, const normalizer *n, bytes text, uint32_t id,
                            error *err) {
    workspace w = {.allowance = MIB, .err = err};
    uint32_t *origins = xcalloc(text.size, sizeof *origins);
    passage normal = normalizer_apply(n, &w, (passage){text.data, origins, text.size}, false);
    bool ok = !w.failed && seek(&a->normalized, passage_text(normal), id, err);
    free(origins);
    workspace_free(&w);
    return ok;
}

/* The library pays no heed to the file's ids: a token keeps the one that it has, or takes the next.
 */
static uint32_t id_for(const added_tokens *a, const vocabulary *model_words, bytes text,
                       uint32_t *next_id) {
    uint32_t id = vocabulary_id(&a->words, text);
    if (id == NO_TOKEN) id = vocabulary_id(model_words, text);
    return id == NO_TOKEN ? (*next_id)++ : id;
}

static bool keep(added_tokens *a, bytes text, uint32_t id, rules r, error *err) {
    if (!vocabulary_add(&a->words, text, id, err)) return false;
    while (a->rules.size / sizeof r <= id)
        buffer_append(&a->rules, &(rules){0}, sizeof r);
    *rules_of(a, id) = r;
    return true;
}

bool added_tokens_read(added_tokens *a, json_t *list, const vocabulary *model_words,
                       const normalizer *n, error *err) {
    if (list && !json_is_array(list))
        return error_set(err, ERR_INVALID, "'added_tokens' must be a list");
    uint32_t next_id = (uint32_t)model_words->size;
    for (size_t i = 0; i < json_array_size(list); i++) {
        component c = component_open(json_array_get(list, i), "added_tokens", err);
        component_take(&c, "id");
        bytes text = component_text(&c, "content", NULL);
        rules r = {.special = component_flag(&c, "special", false),
                   .single_word = component_flag(&c, "single_word", false),
                   .swallows_left = component_flag(&c, "lstrip", false),
                   .swallows_right = component_flag(&c, "rstrip", false)};
        bool normalized = component_flag(&c, "normalized", !r.special);
        if (!c.failed && text.size > 0) {
            uint32_t id = id_for(a, model_words, text, &next_id);
            c.failed =
                !keep(a, text, id, r, err) ||
                !(normalized ? seek_normalized(a, n, text, id, err) : seek(&a->raw, text, id, err));
        }
        if (!component_close(&c)) return false;
    }
    return true;
}

void added_tokens_free(added_tokens *a) {
    vocabulary_free(&a->words);
    buffer_free(&a->rules);
    trie_free(&a->raw.ids);
    trie_free(&a->normalized.ids);
}

bool added_tokens_are_special(const added_tokens *a, uint32_t id) {
    return id < a->rules.size / sizeof(rules) && rules_of(a, id)->special;
}

static bool touches_word(bytes text, size_t start, size_t end) {
    return (start > 0 && is_word_char(char_at(text.data + char_before(text.data, start)))) ||
           (end < text.size && is_word_char(char_at(text.data + end)));
}

bool added_tokens_next(const added_tokens *a, const added_finder *among, bytes text,
                       added_match *m) {
    while (among->ids.edge_count > 0 && m->searched < text.size) {
        size_t start = m->searched++;
        if (!among->first_bytes[(uint8_t)text.data[start]]) continue;
        size_t end = start + trie_longest(&among->ids, TRIE_ROOT, bytes_after(text, start), &m->id);
        if (end == start) continue;
        m->searched = end;

        const rules *r = rules_of(a, m->id);
        if (r->single_word && touches_word(text, start, end)) continue;
        if (r->swallows_left) {
            size_t free_size = start - MIN(start, m->end);
            start = m->end + white_space_start(bytes_after(text, m->end), free_size);
        }
        /* A token may itself be white space, and a run of them must not be read once for each. */
        if (r->swallows_right)
            end = m->blank_until = white_space_end(text, MAX(end, m->blank_until));
        if (start >= end) continue;
        m->start = start;
        m->end = end;
        return true;
    }
    return false;
}
