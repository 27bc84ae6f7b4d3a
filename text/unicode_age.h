/* The library's Unicode tables are years older than utf8proc's. Models were trained on its ids, so
 * what it takes for unassigned must be so here too. The ranges were found by trying every character
 * of Unicode 15 on both. */
#pragma once

#include "base/util.h"

/* A mark, a format or punctuation that it does not know as one. */
bool has_recent_category(uint32_t c);
bool has_recent_decomposition(uint32_t c);
