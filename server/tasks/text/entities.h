/* From a tag for each token to the names in a text, as transformers' aggregation "first" goes: a
 * word has its first token's tag, and words of one type run on until one begins anew. For any
 * thread. */
#pragma once

#include "server/tasks/text/text_output.h"
#include "text/tokenizer.h"

typedef struct tagged_text {
    bytes text;
    size_t prefix_size; /* which the tokens' offsets count, though it is not in `text` */
    const encoding *encoding;
    const text_output *output;
} tagged_text;

/* `room` takes an entity for each token, and `scratch` the output's width. */
bool entities_find(const tagged_text *t, float *scratch, text_entity *room, entity_list *out,
                   error *err);
