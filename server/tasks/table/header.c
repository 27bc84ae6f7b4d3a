#include "server/tasks/table/header.h"

#include <stdlib.h>

#include "base/number.h"

/* A frame may hold many columns that the model has no use for. */
enum { MOST_NAMES = 16 * MOST_COLUMNS };

static const table_column *const *places_of(const header *h) {
    return (const table_column *const *)h->places.data.data;
}

static size_t name_count(const header *h) {
    return h->places.data.size / sizeof(table_column *);
}

static bool goes_by_name(const header *h) {
    return name_count(h) > 0 && !h->in_order;
}

bool header_add(header *h, frame *f, bytes name, error *err) {
    char digits[NUMBER_ROOM];
    bytes number = {digits, (size_t)(number_write_unsigned(digits, h->numbered) - digits)};
    const table_column *c = frame_find_column(f, name);
    if (name_count(h) == MOST_NAMES)
        return error_set(err, ERR_TOO_LARGE, "there are over %d columns", MOST_NAMES);
    h->has_index |= name_count(h) == 0 && name.size == 0 && !c;
    h->numbered += !c && bytes_equal(name, number);
    if (!c) frame_ignore(f, name);
    h->places.request = f->request;
    return charged_append(&h->places, (const void *)&c, sizeof(table_column *), err);
}

static bool check_names(const header *h, const frame *f, bool *seen, error *err) {
    const table_layout *t = f->layout;
    for (size_t i = 0; i < name_count(h); i++) {
        const table_column *c = places_of(h)[i];
        if (!c) continue;
        if (seen[c - t->columns]) return frame_fail_repeated(f, c, err);
        seen[c - t->columns] = true;
    }
    for (size_t i = 0; i < t->required; i++)
        if (!seen[i]) return frame_fail_missing(f, &t->columns[i], err);
    return true;
}

bool header_end(header *h, frame *f, error *err) {
    bool is_numbered = h->numbered == name_count(h) - h->has_index, names_input = false;
    for (size_t i = 0; i < name_count(h); i++)
        names_input |= places_of(h)[i] != NULL;
    /* A frame's columns have an order, which is all that such a model knows of them. */
    h->in_order =
        is_numbered || (!names_input && !f->layout->is_named && f->layout->required == 1 &&
                        (table_lacks_names(f->layout) || name_count(h) - h->has_index == 1));
    if (h->in_order) return true;

    bool *seen = xcalloc(f->layout->count, sizeof *seen), ok = check_names(h, f, seen, err);
    free(seen);
    return ok;
}

void header_free(header *h) {
    charged_free(&h->places);
}

const table_column *row_next(const header *h, const frame *f, row_cursor *at) {
    const table_layout *t = f->layout;
    size_t place = at->place++;
    if (goes_by_name(h)) return at->column = place < name_count(h) ? places_of(h)[place] : NULL;
    if (!at->column) at->column = t->columns;
    if (h->has_index && place == 0) return NULL;
    if (at->column < t->columns + t->required) return at->column;
    at->taken++;
    return NULL;
}

bool row_end_value(const header *h, frame *f, row_cursor *at, const shape *given, error *err) {
    const table_column *c = at->column;
    if (goes_by_name(h)) return frame_end_cell(f, c, given, err);
    /* Among several inputs, each may be given whole. */
    bool is_whole = f->layout->required > 1 && at->taken == 0 && (given->rank > 0 || c->width == 0);
    if (!is_whole && given->rank > 0)
        return error_set(err, ERR_INVALID, "it must be one value, not a list");
    if (!is_whole && ++at->taken != c->width) return true;
    at->column++;
    at->taken = 0;
    return frame_end_cell(f, c, is_whole ? given : NULL, err);
}

bool row_end(const header *h, frame *f, const row_cursor *at, error *err) {
    const table_layout *t = f->layout;
    size_t count = at->place - (h->has_index && at->place > 0);
    if (name_count(h) > 0 && at->place != name_count(h))
        return error_set(err, ERR_INVALID, "it has %zu value%s, but %zu column%s named", at->place,
                         plural(at->place), name_count(h), name_count(h) == 1 ? " is" : "s are");
    if (goes_by_name(h)) return true;
    if (t->required == 1 && t->width == 0)
        return frame_end_cell(f, t->columns, &(shape){1, {(int64_t)count}}, err);

    const table_column *next = at->column ? at->column : t->columns;
    bool is_short = next < t->columns + t->required;
    if (!is_short && at->taken == 0) return true;
    if (is_short && t->required > 1)
        return error_set(err, ERR_INVALID,
                         "it has %zu value%s, but the model takes %zu; it ends before column "
                         "'%.100s'",
                         count, plural(count), t->width, next->name);
    return error_set(err, ERR_INVALID, "it has %zu value%s, but the model takes %zu", count,
                     plural(count), t->width);
}
