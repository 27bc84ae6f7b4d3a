/* The "added_tokens" of tokenizer.json, such as [SEP], which are cut out of a text before its words
 * are. Some are sought in the text as it came, and the rest once it is normalized. Threads may
 * share them. */
#pragma once

#include "text/normalizer.h"
#include "text/vocabulary.h"

typedef struct added_finder {
    trie ids;
    bool first_bytes[256];
} added_finder;

typedef struct added_tokens {
    vocabulary words;
    buffer rules; /* by id */
    added_finder raw, normalized;
} added_tokens;

/* Fills a zeroed set, which is to be freed even after a failure. `list` may be NULL. */
bool added_tokens_read(added_tokens *a, json_t *list, const vocabulary *model_words,
                       const normalizer *n, error *err);
void added_tokens_free(added_tokens *a);
bool added_tokens_are_special(const added_tokens *a, uint32_t id);

typedef struct added_match {
    size_t start, end; /* with the white space that it swallows */
    uint32_t id;
    size_t searched, blank_until;
} added_match;

/* Moves `m`, which begins zeroed, to the next one: the leftmost, and of those the longest. It may
 * start within white space that the last one swallowed. */
bool added_tokens_next(const added_tokens *a, const added_finder *among, bytes text,
                       added_match *m);
