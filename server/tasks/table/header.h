/* Which column each place in a row goes to: by a line of names, as CSV and pandas' "split" form
 * have, or else by the model's own order. For the thread that fills the frame. */
#pragma once

#include "server/inference/charged_buffer.h"
#include "server/tasks/table/frame.h"

/* Zeroed, rows are in the model's order. */
typedef struct header {
    charged_buffer places; /* a column, or NULL, for each name */
    size_t numbered;       /* how many names are 0, 1, 2..., as pandas calls unnamed columns */
    bool in_order;         /* the names say nothing of this model */
    bool has_index;        /* the first is blank, as pandas names its index */
} header;

bool header_add(header *h, frame *f, bytes name, error *err);
/* Fails if a column is missing. */
bool header_end(header *h, frame *f, error *err);
void header_free(header *h);

/* Goes along one row. Zeroed, it is at the start. */
typedef struct row_cursor {
    size_t place;
    const table_column *column;
    size_t taken; /* by that column, or beyond the last */
} row_cursor;

/* The column of the next value, or NULL if the value is to be passed over. */
const table_column *row_next(const header *h, const frame *f, row_cursor *at);
/* After each value that row_next() gave a column. `given` is its shape. */
bool row_end_value(const header *h, frame *f, row_cursor *at, const shape *given, error *err);
/* Fails unless the row had as many values as it should. */
bool row_end(const header *h, frame *f, const row_cursor *at, error *err);
