/* Takes tokenizer.json apart. The vocabulary and the merges are nearly all of it, and are read
 * without a tree; jansson reads the rest. */
#pragma once

#include <jansson.h>

#include "base/json_read.h"
#include "text/vocabulary.h"

typedef struct tokenizer_file {
    json_t *root;       /* all but the model's vocabulary and merges */
    buffer scores;      /* a double for each id, if the vocabulary has them */
    json_reader merges; /* stands before their list, and borrows the text; zeroed without one */
} tokenizer_file;

/* Overwrites `json`. Free `out` even after a failure. */
bool tokenizer_file_read(buffer *json, tokenizer_file *out, vocabulary *words, error *err);
void tokenizer_file_free(tokenizer_file *file);
