/* What a graph's operators tell of its kind. It outlasts the graph that graph/summary.h made it
 * from. Zeroed, it knows nothing. */
#pragma once

#include "base/column_set.h"
#include "base/pairs.h"

/* An input with columns in which NaN has no meaning: see graph/missing_values.h. */
typedef struct unimputed_input {
    char *name;
    column_set columns;
} unimputed_input;

typedef struct operator_summary {
    pair_list types;   /* the keys are those of its nodes, subgraphs and functions included */
    pair_list endings; /* by output: see operators_end_in() */
    pair_list factors; /* by output: see operators_last_factor() */
    buffer unimputed;  /* of unimputed_input */
    bool has_strides;  /* a convolution or a pool makes a picture smaller */
} operator_summary;

bool operators_include(const operator_summary *s, const char *type);
/* `types` has blanks between them. */
bool operators_include_any(const operator_summary *s, const char *types);
#define TREE_OPERATORS "TreeEnsemble TreeEnsembleClassifier TreeEnsembleRegressor"
/* Whether these are the last operators before an output, the very last first: "Mul Sigmoid" is a
 * sigmoid times a constant. Those that only move, resize or convert values do not count, and the
 * trail ends at one that joins two computed values. */
bool operators_end_in(const operator_summary *s, const char *output, const char *types);
/* Whether the very last is one of these. */
bool operators_end_in_any(const operator_summary *s, const char *output, const char *types);
/* If the very last is a Mul by a constant number, that number; else 0. */
double operators_last_factor(const operator_summary *s, const char *output);

/* Takes over `columns`. */
void operators_add_unimputed(operator_summary *s, const char *input, column_set columns);
/* NULL if the input has none. */
const column_set *operators_unimputed(const operator_summary *s, const char *input);

void operator_summary_free(operator_summary *s);
