/* Works out a model's recipe from its files, its family and its graph. That also completes its
 * image settings. */
#pragma once

#include "base/operator_summary.h"
#include "config/recipe.h"

void recipe_work_out(const signature *graph, const operator_summary *operators,
                     model_settings *settings, recipe *out);
