/* Tokens' texts and their ids, both ways. Zeroed, it is empty. It owns copies of the texts. */
#pragma once

#include "text/trie.h"

#define NO_TOKEN TRIE_NONE

/* The time for each byte of a text grows with the longest token. */
enum { MAX_TOKEN_IDS = 1 << 21, MAX_TOKEN_SIZE = 4096 };

typedef struct vocabulary {
    trie ids;
    buffer texts, places;
    size_t size; /* as the library counts it; added tokens are numbered from here */
    size_t longest;
} vocabulary;

/* A text or an id that is given twice keeps the later partner. */
bool vocabulary_add(vocabulary *v, bytes text, uint64_t id, error *err);
void vocabulary_free(vocabulary *v);

/* One more than the highest id. */
size_t vocabulary_id_count(const vocabulary *v);
/* Empty if there is none. */
bytes vocabulary_text(const vocabulary *v, uint32_t id);

static inline uint32_t vocabulary_id(const vocabulary *v, bytes text) {
    return trie_find(&v->ids, text);
}

/* For a token that the file names as its `role`, and so must have. */
bool vocabulary_require(const vocabulary *v, const char *role, bytes text, uint32_t *id,
                        error *err);

/* The tokens from <0x00> to <0xFF>, which spell what has no token of its own. */
typedef struct byte_tokens {
    uint32_t ids[256];
} byte_tokens;

/* Finds none unless `wanted`. */
void byte_tokens_find(byte_tokens *out, const vocabulary *v, bool wanted);
bool byte_tokens_can_spell(const byte_tokens *tokens, bytes text);
