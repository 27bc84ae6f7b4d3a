#include "base/operator_summary.h"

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

void operators_add_unimputed(operator_summary *s, const char *input, column_set columns) {
    unimputed_input added = {xstrdup(input), columns};
    buffer_append(&s->unimputed, &added, sizeof added);
}

const column_set *operators_unimputed(const operator_summary *s, const char *input) {
    const unimputed_input *all = (const unimputed_input *)s->unimputed.data;
    for (size_t i = 0; i < s->unimputed.size / sizeof *all; i++)
        if (strcmp(all[i].name, input) == 0) return &all[i].columns;
    return NULL;
}

void operator_summary_free(operator_summary *s) {
    pairs_free(&s->types);
    pairs_free(&s->endings);
    pairs_free(&s->factors);
    unimputed_input *all = (unimputed_input *)s->unimputed.data;
    for (size_t i = 0; i < s->unimputed.size / sizeof *all; i++) {
        free(all[i].name);
        column_set_free(&all[i].columns);
    }
    buffer_free(&s->unimputed);
}
