/* A text model's task, the output that answers it, and how that is read. */
#pragma once

#include "base/operator_summary.h"
#include "base/signature.h"
#include "config/model_settings.h"
#include "config/text_recipe.h"

/* Sets `task` and the recipe's fields for reading. It needs `vocabulary`. */
bool text_outputs_read(const spec_list *outputs, const operator_summary *operators,
                       const model_settings *settings, text_recipe *r, error *err);
