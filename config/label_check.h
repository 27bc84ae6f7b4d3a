/* Holds a model's labels against the number of its classes. */
#pragma once

#include "config/recipe.h"

/* Lines them up where only a known background class is amiss. Any other mismatch, and any such
 * change, is told in the recipe's `label_doubt`. */
void labels_check(const spec_list *outputs, model_settings *settings, recipe *r);
