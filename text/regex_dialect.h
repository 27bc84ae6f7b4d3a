/* The regular expressions of tokenizer.json are Oniguruma's. This respells them for PCRE2, and
 * refuses what the two would read differently. */
#pragma once

#include "base/buffer.h"

/* Is shown each item that the expression repeats, in PCRE2's spelling. */
typedef void repeat_visitor(void *context, bytes item);

/* Appends to `out`. Faults of syntax are left for PCRE2 to find. */
bool regex_translate(bytes source, buffer *out, repeat_visitor *visit, void *context, error *err);
