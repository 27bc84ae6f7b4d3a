/* What each input of a text model's graph is for, which its name tells. */
#pragma once

#include "base/signature.h"
#include "config/text_recipe.h"

/* Sets `roles`, `ids` and `fixed_length`, or names the input that cannot be fed. */
bool text_inputs_read(const spec_list *inputs, text_recipe *r, error *err);
/* Whether one has the name of token ids. */
bool text_inputs_have_ids(const spec_list *inputs);

/* Lets texts of different lengths share a batch, if the graph's axes allow it. That this is
 * harmless is still to be proved; the other undoes it. */
bool text_inputs_pad(const text_recipe *r, signature *s);
void text_inputs_stop_padding(signature *s);
