/* Works out a model's text recipe from its graph, its files and its settings. It touches no disk.
 */
#pragma once

#include "config/model_info.h"

/* `text` must be zeroed but for its tokenizer and `pad_id`, and the photo recipe be known. The
 * template is what the tokenizer puts around one text, and around a pair. */
void text_recipe_work_out(model_info *m, size_t template_size, size_t pair_template_size);
