/* The "post_processor" of tokenizer.json: the tokens that go around a text or a pair, their type
 * ids, and whether offsets leave out a token's spaces. Threads may share one. */
#pragma once

#include "text/component.h"

enum { MAX_TEMPLATE_SLOTS = 64, SLOT_FIRST = -1, SLOT_SECOND = -2 };

typedef struct template_slot {
    int32_t id; /* of a token, or one of the two above */
    uint16_t type_id;
} template_slot;

/* Has each of its texts exactly once. */
typedef struct token_template {
    template_slot slots[MAX_TEMPLATE_SLOTS];
    size_t count;
} token_template;

typedef struct post_processor {
    token_template single, pair;
    bool trims_offsets;
    bool keeps_first_space; /* which the pre-tokenizer may have added */
} post_processor;

/* Fills a zeroed one. `json` may be NULL. */
bool post_processor_read(post_processor *p, json_t *json, error *err);
