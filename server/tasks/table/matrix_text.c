#include "server/tasks/table/matrix_text.h"

#include <ctype.h>

#define OPENING "{\"datatype\":\""

bool is_tensor_text(bytes item) {
    return bytes_start_with(item, bytes_of(OPENING));
}

static bool take_text(bytes *rest, const char *text) {
    if (!bytes_start_with(*rest, bytes_of(text))) return false;
    *rest = bytes_after(*rest, strlen(text));
    return true;
}

static bool take_length(bytes *rest, size_t *out) {
    for (*out = 0; rest->size > 0 && isdigit((unsigned char)*rest->data) && *out < UINT32_MAX;
         *rest = bytes_after(*rest, 1))
        *out = 10 * *out + (size_t)(*rest->data - '0');
    return *out > 0;
}

bool matrix_text_open(bytes item, matrix_text *out) {
    if (!take_text(&item, OPENING) || take_text(&item, "BYTES")) return false;
    while (item.size > 0 && *item.data != '"')
        item = bytes_after(item, 1);
    if (!take_text(&item, "\",\"shape\":[") || !take_length(&item, &out->rows) ||
        !take_text(&item, ",") || !take_length(&item, &out->columns) ||
        !take_text(&item, "],\"data\":[") || item.size <= strlen("]}"))
        return false;
    out->unread = (bytes){item.data, item.size - strlen("]}")};
    size_t count = 1;
    for (size_t i = 0; i < item.size; i++)
        count += item.data[i] == ',';
    return count % out->rows == 0 && count / out->rows == out->columns;
}

void matrix_text_put_row(buffer *out, matrix_text *m) {
    size_t size = 0;
    for (size_t left = m->columns; size < m->unread.size; size++)
        if (m->unread.data[size] == ',' && --left == 0) break;
    buffer_putc(out, '[');
    buffer_append(out, m->unread.data, size);
    buffer_putc(out, ']');
    m->unread = bytes_after(m->unread, MIN(size + 1, m->unread.size));
}
