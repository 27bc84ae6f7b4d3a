/* Finds the outputs that hold a model's answer, where its family has not, and guesses from their
 * names and shapes whatever nobody has said of the task. */
#pragma once

#include "config/recipe.h"

bool recipe_read_outputs(const signature *graph, model_settings *settings, recipe *out, error *err);
