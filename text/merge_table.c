#include "text/merge_table.h"

#include <stdlib.h>

typedef struct merge {
    uint32_t left, right, result;
} merge;

typedef struct token_ends {
    uint8_t first, last;
} token_ends;

struct merge_table {
    buffer merges;
    uint32_t *ranks; /* a hash table, by the pair */
    size_t slot_count;
    token_ends *ends;     /* by id */
    bool joins[256][256]; /* by the bytes that meet */
};

static const merge *merge_at(const merge_table *table, size_t rank) {
    return (const merge *)(const void *)table->merges.data + rank;
}

static uint32_t *slot_of(const merge_table *table, uint32_t left, uint32_t right) {
    for (size_t at = ((uint64_t)left << 21 | right) * UINT64_C(0x9e3779b97f4a7c15) >> 40;; at++) {
        uint32_t *slot = &table->ranks[at & (table->slot_count - 1)];
        if (*slot == NO_MERGE) return slot;
        const merge *m = merge_at(table, *slot);
        if (m->left == left && m->right == right) return slot;
    }
}

/* As "a b", or as ["a", "b"]. */
static bool read_pair(json_reader *list, bytes *left, bytes *right) {
    if (json_take(list, "["))
        return json_read_string(list, "a merge's token", left) &&
               (json_take(list, ",") || json_fail_expecting(list, "a merge's second token")) &&
               json_read_string(list, "a merge's token", right) &&
               (json_take(list, "]") || json_fail_expecting(list, "']'"));
    bytes both;
    if (!json_read_string(list, "a merge", &both)) return false;
    if (bytes_start_with(both, bytes_of("#version"))) return false;
    const char *space = memchr(both.data, ' ', both.size);
    if (!space) return json_fail(list, "the merge '%.*s' is not two tokens", BYTES_ARG(both));
    *left = (bytes){both.data, (size_t)(space - both.data)};
    *right = bytes_after(both, left->size + 1);
    return true;
}

static void read_merge(merge_table *table, json_reader *list, const vocabulary *words,
                       bytes prefix) {
    bytes left, right;
    if (!read_pair(list, &left, &right)) return;
    const trie *ids = &words->ids;
    uint32_t after_left = trie_walk(ids, TRIE_ROOT, left);
    merge m = {trie_value(ids, after_left), trie_find(ids, right), NO_TOKEN};
    if (left.size > 0 && right.size > prefix.size)
        m.result = trie_value(ids, trie_walk(ids, after_left, bytes_after(right, prefix.size)));

    if (m.left == NO_TOKEN || m.right == NO_TOKEN || m.result == NO_TOKEN)
        json_fail_with(list, "the merge of '%.*s' and '%.*s' does not fit the vocabulary",
                       BYTES_ARG(left), BYTES_ARG(right));
    else if (table->merges.size / sizeof m == MAX_TOKEN_IDS)
        json_fail_with(list, "there are more than %d merges", MAX_TOKEN_IDS);
    else
        buffer_append(&table->merges, &m, sizeof m);
}

static void index_merges(merge_table *table, const vocabulary *words) {
    table->ends = xcalloc(vocabulary_id_count(words), sizeof *table->ends);
    for (uint32_t id = 0; id < vocabulary_id_count(words); id++) {
        bytes text = vocabulary_text(words, id);
        if (text.size > 0)
            table->ends[id] =
                (token_ends){(uint8_t)text.data[0], (uint8_t)text.data[text.size - 1]};
    }
    size_t count = table->merges.size / sizeof(merge);
    for (table->slot_count = 1; table->slot_count < 3 * count;)
        table->slot_count *= 2;
    table->ranks = xcalloc(table->slot_count, sizeof *table->ranks);
    memset(table->ranks, 0xff, table->slot_count * sizeof *table->ranks);
    for (uint32_t rank = 0; rank < count; rank++) {
        const merge *m = merge_at(table, rank);
        *slot_of(table, m->left, m->right) = rank;
        table->joins[table->ends[m->left].last][table->ends[m->right].first] = true;
    }
}

merge_table *merge_table_read(json_reader *list, const vocabulary *words, bytes prefix) {
    merge_table *table = xcalloc(1, sizeof *table);
    for (bool fresh = json_open_array(list, "'merges'"); json_next_element(list, &fresh);)
        read_merge(table, list, words, prefix);
    if (list->failed) {
        merge_table_free(table);
        return NULL;
    }
    index_merges(table, words);
    return table;
}

void merge_table_free(merge_table *table) {
    if (!table) return;
    buffer_free(&table->merges);
    free(table->ranks);
    free(table->ends);
    free(table);
}

uint32_t merge_table_rank(const merge_table *table, uint32_t left, uint32_t right) {
    return *slot_of(table, left, right);
}

uint32_t merge_table_result(const merge_table *table, uint32_t rank) {
    return merge_at(table, rank)->result;
}

bool merge_table_may_join(const merge_table *table, uint32_t left, uint32_t right) {
    return table->joins[table->ends[left].last][table->ends[right].first];
}
