#include "base/column_set.h"

#include <stdlib.h>

const column_set every_column = {.is_inverted = true};

static int rising(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

void column_set_list(column_set *s, const int64_t *places, size_t count) {
    if (count == 0) return;
    buffer_append(&s->listed, places, count * sizeof *places);
    qsort(s->listed.data, s->listed.size / sizeof *places, sizeof *places, rising);
}

bool column_set_has(const column_set *s, size_t place) {
    int64_t key = (int64_t)place;
    size_t count = s->listed.size / sizeof key;
    bool is_listed = count > 0 && bsearch(&key, s->listed.data, count, sizeof key, rising);
    return is_listed != s->is_inverted;
}

void column_set_free(column_set *s) {
    buffer_free(&s->listed);
}
