/* The part of a model's loading that lets it take text. Whatever is wrong with its text files, a
 * new model still loads, and serves tensors. */
#pragma once

#include "config/model_info.h"
#include "server/repository/source.h"

/* Blocks. Reads those files, and loads the tokenizer. Fails only for a shortage, which passes. */
bool text_model_read(const model_source *source, model_info *m, error *err);
/* On the loop, once the graph is known: works out the recipe, and logs what it lacks or guesses.
 * Fails only if it `replaces_text`, which a broken file or setting would then put an end to. */
bool text_model_learn(model_info *m, bool replaces_text, error *err);
void text_model_free(model_info *m);
