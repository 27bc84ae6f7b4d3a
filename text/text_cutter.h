/* Cuts one text into pieces: added tokens, the normalizer, the pre-tokenizer and the model, in that
 * order. Of a long text it reads only as much as the pieces that are wanted depend on. Threads may
 * share one. */
#pragma once

#include "text/added_tokens.h"
#include "text/pre_tokenizer.h"

typedef struct text_cutter {
    vocabulary words;
    added_tokens added;
    normalizer normalizer;
    pre_tokenizer pre_tokenizer;
    subword_model model;
} text_cutter;

/* Takes its parts of the file from `root`. `words` is already filled, and the rest zeroed. It is to
 * be freed even after a failure. */
bool text_cutter_read(text_cutter *t, component *root, tokenizer_file *file);
void text_cutter_free(text_cutter *t);

typedef struct cut_order {
    bytes text;
    size_t wanted; /* SIZE_MAX for all */
    bool from_end, lowercase;
} cut_order;

/* Appends the first or last `wanted` pieces to the workspace's, or all if there are fewer. Returns
 * how many. */
size_t text_cutter_cut(const text_cutter *t, workspace *w, const cut_order *order);
