/* Keys with values, both text, as the parallel arrays that ONNX Runtime takes. Zeroed, it is empty.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct pair_list {
    char **keys, **values;
    size_t count;
} pair_list;

/* Copies both, and replaces an earlier value. */
void pairs_set(pair_list *p, bytes key, bytes value);
/* Leaves an earlier value as it is. */
void pairs_suggest(pair_list *p, const char *key, const char *value);
/* NULL if it is absent. */
const char *pairs_find(const pair_list *p, bytes key);
void pairs_free(pair_list *p);
