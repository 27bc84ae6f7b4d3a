/* Whether a rewritten model is served as its original is. Much of that is told from the graph, so
 * it could change with it. */
#pragma once

#include "config/model_info.h"

/* If not, names the first thing that differs. */
bool likeness_check(const model_info *original, const model_info *copy, error *err);
