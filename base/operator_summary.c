#include "base/operator_summary.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

bool operators_include(const operator_summary *s, const char *type) {
    return pairs_find(&s->types, bytes_of(type));
}

bool operators_include_any(const operator_summary *s, const char *types) {
    for (bytes type; take_word(&types, " ", &type);)
        if (pairs_find(&s->types, type)) return true;
    return false;
}

bool operators_end_in(const operator_summary *s, const char *output, const char *types) {
    const char *ending = pairs_find(&s->endings, bytes_of(output));
    size_t size = strlen(types);
    return ending && strncmp(ending, types, size) == 0 && ending[size] == ' ';
}

bool operators_end_in_any(const operator_summary *s, const char *output, const char *types) {
    const char *ending = pairs_find(&s->endings, bytes_of(output));
    for (bytes type; ending && take_word(&types, " ", &type);)
        if (bytes_equal(type, (bytes){ending, strcspn(ending, " ")})) return true;
    return false;
}

double operators_last_factor(const operator_summary *s, const char *output) {
    const char *factor = pairs_find(&s->factors, bytes_of(output));
    return factor ? strtod(factor, NULL) : 0;
}

bool is_unimputed(const char *columns, size_t place) {
    if (!columns) return false;
    char word[32];
    snprintf(word, sizeof word, " %zu ", place);
    bool lists_them = strncmp(columns, UNIMPUTED_ONLY, strlen(UNIMPUTED_ONLY)) == 0;
    return (strstr(columns, word) != NULL) == lists_them;
}

void operator_summary_free(operator_summary *s) {
    pairs_free(&s->types);
    pairs_free(&s->endings);
    pairs_free(&s->factors);
    pairs_free(&s->unimputed);
}
