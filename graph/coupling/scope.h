/* The values of one graph by name, and behind them those of the graphs around it. */
#pragma once

#include "graph/coupling/value.h"

typedef struct scope {
    const struct scope *outer;
    void *tree;
} scope;

/* Borrows the name, and copies the value. */
void scope_set(scope *s, const char *name, const value *v);
/* NULL if it has none. It lasts as long as the scope that holds it. */
const value *scope_find(const scope *s, const char *name);
void scope_free(scope *s);
