/* A detector's output as a table with a row for each candidate. */
#pragma once

#include "server/inference/scores.h"

typedef struct table {
    const tensor *tensor;
    size_t rows, columns;
    bool transposed; /* the last axis counts the rows */
} table;

static inline table table_of(const tensor *t, bool transposed) {
    size_t last = t->shape.rank > 0 ? (size_t)t->shape.dims[t->shape.rank - 1] : 1;
    size_t other = last > 0 ? tensor_count(t) / last : 0;
    return (table){t, transposed ? last : other, transposed ? other : last, transposed};
}

static inline score_row table_cells(table t, size_t row, size_t column, size_t count) {
    return t.transposed ? (score_row){t.tensor, column * t.rows + row, t.rows, count}
                        : (score_row){t.tensor, row * t.columns + column, 1, count};
}

static inline double table_cell(table t, size_t row, size_t column) {
    return score_at(table_cells(t, row, column, 1), 0);
}
