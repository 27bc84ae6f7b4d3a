#include "base/operator_summary.h"

bool operators_include(const operator_summary *s, const char *type) {
    return pairs_find(&s->types, bytes_of(type));
}

bool operators_end_in(const operator_summary *s, const char *output, const char *types) {
    const char *ending = pairs_find(&s->endings, bytes_of(output));
    size_t size = strlen(types);
    return ending && strncmp(ending, types, size) == 0 && ending[size] == ' ';
}

void operator_summary_free(operator_summary *s) {
    pairs_free(&s->types);
    pairs_free(&s->endings);
}
