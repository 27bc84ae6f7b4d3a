/* The table of all families, and the choice of a model's. */
#pragma once

#include "config/family.h"

/* NULL past the last. */
const family *family_at(size_t index);

/* The row with the strongest evidence, or the first of several such; NULL if none matches. Fails
 * if inferd.json names a family that there is not. */
bool family_choose(const evidence *e, const family **out, match *how, error *err);
