#include "graph/coupling/scope.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct binding {
    const char *name; /* first, so that a name's address will do as a key */
    value value;
} binding;

static int by_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void scope_set(scope *s, const char *name, const value *v) {
    binding *e = xmalloc(sizeof *e);
    *e = (binding){name, *v};
    binding **place = (binding **)tsearch(e, &s->tree, by_name);
    if (!place) abort(); /* out of memory, as for xmalloc() */
    if (*place == e) return;
    (*place)->value = e->value;
    free(e);
}

const value *scope_find(const scope *s, const char *name) {
    for (; s; s = s->outer) {
        binding *const *place = (binding *const *)tfind((const void *)&name, &s->tree, by_name);
        if (place) return &(*place)->value;
    }
    return NULL;
}

void scope_free(scope *s) {
    tdestroy(s->tree, free);
}
