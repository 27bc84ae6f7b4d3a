/* Some of the columns of a matrix, whose width need not be known. Zeroed, it has none. */
#pragma once

#include "base/buffer.h"

typedef struct column_set {
    buffer listed;    /* of int64_t, in rising order */
    bool is_inverted; /* it has all but those */
} column_set;

extern const column_set every_column;

void column_set_list(column_set *s, const int64_t *places, size_t count);
bool column_set_has(const column_set *s, size_t place);
void column_set_free(column_set *s);
