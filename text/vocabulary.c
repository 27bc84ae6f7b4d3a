#include "text/vocabulary.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct place {
    uint32_t start, size;
} place;

static place *places_of(const vocabulary *v) {
    return (place *)(void *)v->places.data;
}

bool vocabulary_add(vocabulary *v, bytes text, uint64_t id, error *err) {
    if (id >= MAX_TOKEN_IDS)
        return error_set(err, ERR_TOO_LARGE, "the id %" PRId64 " is not from 0 to %d", (int64_t)id,
                         MAX_TOKEN_IDS - 1);
    if (text.size > MAX_TOKEN_SIZE)
        return error_set(err, ERR_TOO_LARGE, "token %" PRIu64 " is longer than %d bytes", id,
                         MAX_TOKEN_SIZE);
    uint32_t *known = trie_add(&v->ids, text, err);
    if (!known) return false;
    v->size += *known == NO_TOKEN;
    *known = (uint32_t)id;

    if (id >= vocabulary_id_count(v)) {
        size_t more = (id + 1 - vocabulary_id_count(v)) * sizeof(place);
        memset(buffer_reserve(&v->places, more), 0, more);
        v->places.size += more;
    }
    places_of(v)[id] = (place){(uint32_t)v->texts.size, (uint32_t)text.size};
    buffer_append(&v->texts, text.data, text.size);
    v->longest = MAX(v->longest, text.size);
    return true;
}

void vocabulary_free(vocabulary *v) {
    trie_free(&v->ids);
    buffer_free(&v->texts);
    buffer_free(&v->places);
}

size_t vocabulary_id_count(const vocabulary *v) {
    return v->places.size / sizeof(place);
}

bytes vocabulary_text(const vocabulary *v, uint32_t id) {
    place p = id < vocabulary_id_count(v) ? places_of(v)[id] : (place){0};
    return (bytes){buffer_view(&v->texts).data + p.start, p.size};
}

bool vocabulary_require(const vocabulary *v, const char *role, bytes text, uint32_t *id,
                        error *err) {
    *id = vocabulary_id(v, text);
    return *id != NO_TOKEN || error_set(err, ERR_INVALID, "the %s '%.*s' is not in the vocabulary",
                                        role, BYTES_ARG(text));
}

void byte_tokens_find(byte_tokens *out, const vocabulary *v, bool wanted) {
    for (unsigned byte = 0; byte < COUNT_OF(out->ids); byte++) {
        char name[8];
        snprintf(name, sizeof name, "<0x%02X>", byte);
        out->ids[byte] = wanted ? vocabulary_id(v, bytes_of(name)) : NO_TOKEN;
    }
}

bool byte_tokens_can_spell(const byte_tokens *tokens, bytes text) {
    for (size_t i = 0; i < text.size; i++)
        if (tokens->ids[(uint8_t)text.data[i]] == NO_TOKEN) return false;
    return true;
}
