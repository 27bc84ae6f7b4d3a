/* SentencePiece's table of replacements, which tokenizer.json calls Precompiled. It is near to
 * NFKC, but not the same. Threads may share one. */
#pragma once

#include "text/workspace.h"

typedef struct charsmap charsmap;

charsmap *charsmap_decode(bytes base64, error *err);
void charsmap_free(charsmap *map);
void charsmap_apply(const charsmap *map, workspace *w, passage in, draft *out);
