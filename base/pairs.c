#include "base/pairs.h"

#include <stdlib.h>

static size_t place_of(const pair_list *p, bytes key) {
    size_t i = 0;
    while (i < p->count && !bytes_are(key, p->keys[i]))
        i++;
    return i;
}

void pairs_set(pair_list *p, bytes key, bytes value) {
    size_t i = place_of(p, key);
    char *copy = xstrndup(value.data, value.size);
    if (i < p->count) {
        free(p->values[i]);
    } else {
        p->keys = (char **)xrealloc((void *)p->keys, ++p->count, sizeof(char *));
        p->values = (char **)xrealloc((void *)p->values, p->count, sizeof(char *));
        p->keys[i] = xstrndup(key.data, key.size);
    }
    p->values[i] = copy;
}

void pairs_suggest(pair_list *p, const char *key, const char *value) {
    if (!pairs_find(p, bytes_of(key))) pairs_set(p, bytes_of(key), bytes_of(value));
}

const char *pairs_find(const pair_list *p, bytes key) {
    size_t i = place_of(p, key);
    return i < p->count ? p->values[i] : NULL;
}

void pairs_free(pair_list *p) {
    for (size_t i = 0; i < p->count; i++) {
        free(p->keys[i]);
        free(p->values[i]);
    }
    free((void *)p->keys);
    free((void *)p->values);
    *p = (pair_list){0};
}
