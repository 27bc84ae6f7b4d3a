/* Many networks that give a map also give the coarse ones that they were trained with, and not
 * always after it. */
#pragma once

#include "config/recipe.h"

/* The place of the first lone plane that is named as depth, or NO_TENSOR. */
size_t find_depth_map(const spec_list *outputs, const image_settings *s);

/* If the recipe's output is a map, moves on to the largest of its kind; for depth, of those that
 * are named so, if any is. Those whose size only a run can tell become its `rivals`. */
void choose_finest_map(const spec_list *outputs, const image_settings *s, recipe *r);
