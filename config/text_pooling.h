/* How an embedder's output becomes a text's vector: the steps that sentence-transformers takes
 * after the graph. */
#pragma once

#include "config/model_settings.h"
#include "config/text_recipe.h"

/* Sets `poolings`, `pools_prefix` and `normalize`, and multiplies `width` if several poolings are
 * joined. Fails if there is a step that neither the graph nor inferd takes. */
bool text_pooling_read(const char *output, bool is_pooled, const model_settings *settings,
                       text_recipe *r, error *err);
