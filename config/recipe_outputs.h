/* Finds the outputs that hold a model's answer, where its family has not, and guesses from their
 * names and shapes whatever nobody has said of the task. */
#pragma once

#include "base/operator_summary.h"
#include "config/recipe.h"

bool recipe_read_outputs(const signature *graph, const operator_summary *operators,
                         model_settings *settings, recipe *out, error *err);
