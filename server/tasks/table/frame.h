/* Rows as a reader finds them, kept column by column until they become a job's inputs. It is for
 * the thread that is doing the request's work, and charges the request for all that it holds. */
#pragma once

#include "server/inference/request.h"

enum { MOST_IGNORED = 64 };

/* A column's values in the order of the rows, as a tensor would hold them. */
typedef struct frame_column {
    buffer data;
    size_t rows;
} frame_column;

typedef struct frame {
    request *request;
    const model_info *model;
    const table_layout *layout;
    frame_column *columns; /* one for each of the layout's */
    shape *cells;          /* the same, unless it is named: the shape of each row's part */
    size_t rows;           /* once it is fed: that of the first column */

    /* Names that had no effect. They point into the text that was read. */
    bytes ignored[MOST_IGNORED];
    size_t ignored_count, ignored_beyond;

    char **aliases;      /* private: what the client calls columns that the exporter renamed */
    buffer gaps;         /* private: where the missing numbers are */
    size_t charged;      /* private: for the columns */
    size_t column_count; /* private: the layout's, which may be gone when the frame is freed */
} frame;

/* Free `f` either way. */
bool frame_open(frame *f, request *r, const model_info *m, error *err);
void frame_free(frame *f);

static inline frame_column *frame_column_of(const frame *f, const table_column *c) {
    return &f->columns[c - f->layout->columns];
}

/* As table_find_column(). It remembers a name that is not the model's, for messages. */
const table_column *frame_find_column(frame *f, bytes name);

/* Each adds a value to the column's next row, which frame_end_cell() completes. `bits` are an
 * element of its datatype. */
bool frame_add_number(frame *f, const table_column *c, uint64_t bits, error *err);
bool frame_add_string(frame *f, const table_column *c, bytes text, error *err);
bool frame_add_null(frame *f, const table_column *c, error *err);
/* `given` is how those values were nested; NULL for as many as the column's width, in a line. */
bool frame_end_cell(frame *f, const table_column *c, const shape *given, error *err);

/* Puts the row and the column before an error. */
bool frame_blame(const frame *f, size_t row, const table_column *c, error *err);
bool frame_blame_row(size_t row, error *err);
/* Says that the client did not send it, and guesses why from the names that were ignored. */
bool frame_fail_missing(const frame *f, const table_column *c, error *err);
bool frame_fail_repeated(const frame *f, const table_column *c, error *err);
void frame_ignore(frame *f, bytes name);

/* Gives the job its inputs and the usual outputs, and frees the columns. */
bool frame_feed(frame *f, job *j, error *err);
/* The names of the columns in which the row has no number, as "'a', 'b'". Returns how many. */
size_t frame_put_gaps(const frame *f, size_t row, buffer *out);
