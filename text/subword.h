/* The "model" of tokenizer.json, which cuts one word into tokens. Each kind is one file and one
 * constant. A model borrows the vocabulary, and threads may share it. */
#pragma once

#include "text/component.h"
#include "text/tokenizer_file.h"
#include "text/workspace.h"

typedef struct subword_kind {
    const char *name;
    /* Fails through `c`. What it returns is to be freed even then. */
    void *(*read)(component *c, const vocabulary *words, tokenizer_file *file);
    void (*free)(void *model);
    /* `word` is not empty. Stops where it can once the workspace has enough. */
    void (*cut)(const void *model, workspace *w, passage word);
} subword_kind;

extern const subword_kind subword_wordpiece, subword_wordlevel, subword_bpe, subword_unigram;

typedef struct subword_model {
    const subword_kind *kind;
    void *state;
} subword_model;
