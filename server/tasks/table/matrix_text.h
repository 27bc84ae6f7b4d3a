/* Reads back the JSON text in which a matrix of a sequence comes from a runner (see
 * engine/value_view.h), a row at a time. It borrows the text. For any thread. */
#pragma once

#include "base/buffer.h"

typedef struct matrix_text {
    size_t rows, columns;
    bytes unread; /* its elements, with commas between them */
} matrix_text;

/* Whether the item of a sequence is a tensor, and not a map. */
bool is_tensor_text(bytes item);
/* False unless it is a matrix of numbers, with all the elements that its shape needs. */
bool matrix_text_open(bytes item, matrix_text *out);
/* Writes the next row as a list. */
void matrix_text_put_row(buffer *out, matrix_text *m);
