#include "server/tasks/table/frame.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/text.h"

enum { LEAST_ROOM = 16, GAPS_LISTED = 5 };

typedef struct gap {
    size_t row;
    const table_column *column;
} gap;

bool frame_open(frame *f, request *r, const model_info *m, error *err) {
    const table_layout *t = &m->table;
    size_t cells = t->is_named ? 0 : t->count;
    size_t size = t->count * sizeof *f->columns + cells * sizeof *f->cells;
    *f = (frame){.request = r, .model = m, .layout = t, .column_count = t->count};
    if (t->required == 0) return error_set(err, ERR_INVALID, "the model has no inputs");
    if (!request_charge(r, size, err)) return false;
    f->charged = size;
    f->columns = xcalloc(t->count, sizeof *f->columns);
    f->cells = xcalloc(cells, sizeof *f->cells);
    return true;
}

static void free_columns(frame *f) {
    for (size_t i = 0; f->columns && i < f->column_count; i++)
        buffer_free(&f->columns[i].data);
    free(f->columns);
    free(f->cells);
    f->columns = NULL;
    f->cells = NULL;
}

void frame_free(frame *f) {
    free_columns(f);
    for (size_t i = 0; f->aliases && i < f->column_count; i++)
        free(f->aliases[i]);
    free((void *)f->aliases);
    buffer_free(&f->gaps);
}

const table_column *frame_find_column(frame *f, bytes name) {
    const table_column *c = table_find_column(f->layout, name);
    if (!c || bytes_are(name, c->name)) return c;
    if (!f->aliases) f->aliases = (char **)xcalloc(f->layout->count, sizeof(char *));
    char **alias = &f->aliases[c - f->layout->columns];
    if (!*alias) *alias = xasprintf("%.*s", BYTES_ARG(name));
    return c;
}

typedef struct quoted {
    char text[256];
} quoted;

static quoted name_of(const frame *f, const table_column *c) {
    const char *alias = f->aliases ? f->aliases[c - f->layout->columns] : NULL;
    quoted name;
    if (alias)
        snprintf(name.text, sizeof name.text, "'%.100s' (input '%.100s')", alias, c->name);
    else
        snprintf(name.text, sizeof name.text, "'%.100s'", c->name);
    return name;
}

static bool append(frame *f, buffer *b, const void *data, size_t size, error *err) {
    if (b->capacity - b->size < size) {
        size_t room = MAX(MAX(size, b->size), LEAST_ROOM), more = b->size + room - b->capacity;
        if (!request_charge(f->request, more, err) || !buffer_try_reserve(b, room, err))
            return false;
        if (b != &f->gaps) f->charged += more;
    }
    buffer_append(b, data, size);
    return true;
}

static bool note_gap(frame *f, const table_column *c, error *err) {
    size_t before = frame_column_of(f, c)->data.size / datatype_width(c->spec->type);
    size_t place = c->place + before % MAX(c->width, 1);
    /* In a row of any width, a value's place is not known until the row ends. */
    if (c->unimputed && (c->width == 0 || column_set_has(c->unimputed, place)))
        return c->width > 1
                   ? error_set(err, ERR_INVALID,
                               "its value %zu (from 0) is null, and the model has no imputer for "
                               "it; send a number",
                               place)
                   : error_set(err, ERR_INVALID,
                               "it is null, and the model has no imputer for it; send a number");
    gap found = {frame_column_of(f, c)->rows, c};
    return !f->layout->predicts || append(f, &f->gaps, &found, sizeof found, err);
}

static bool is_nan(datatype type, uint64_t bits) {
    float_layout layout = float_layout_of(type);
    return datatype_is_float(type) && (bits & ~float_sign(layout)) > float_infinity(layout);
}

bool frame_add_number(frame *f, const table_column *c, uint64_t bits, error *err) {
    return (!is_nan(c->spec->type, bits) || note_gap(f, c, err)) &&
           append(f, &frame_column_of(f, c)->data, &bits, datatype_width(c->spec->type), err);
}

bool frame_add_string(frame *f, const table_column *c, bytes text, error *err) {
    buffer *data = &frame_column_of(f, c)->data;
    if (text.size > UINT32_MAX) return error_set(err, ERR_TOO_LARGE, "it is over 4 GiB");
    return append(f, data, &(uint32_t){(uint32_t)text.size}, sizeof(uint32_t), err) &&
           append(f, data, text.data, text.size, err);
}

bool frame_add_null(frame *f, const table_column *c, error *err) {
    datatype type = c->spec->type;
    const char *text = f->model->settings.table.missing_text;
    if (datatype_is_float(type))
        return frame_add_number(f, c, float_nan(float_layout_of(type)), err);
    if (type != TYPE_BYTES)
        return error_set(err, ERR_INVALID, "it is null, and %s has no missing value",
                         datatype_name(type));
    return text ? frame_add_string(f, c, bytes_of(text), err)
                : error_set(err, ERR_INVALID,
                            "it is null, but the model takes a string; send the one that it was "
                            "trained with for a missing value, or set table.missing_text to that "
                            "in its inferd.json");
}

static shape row_shape(const tensor_spec *spec) {
    shape row = {spec->shape.rank - (spec->shape.rank > 0), {0}};
    memcpy(row.dims, spec->shape.dims + 1, row.rank * sizeof *row.dims);
    return row;
}

/* Beside its own shape, a row's part may be a flat list, or a bare value where it is one. */
static bool fit_cell(const table_column *c, const shape *given, shape *out, error *err) {
    *out = c->spec->any_rank && given ? *given : row_shape(c->spec);
    if (!given || c->spec->any_rank) return true;
    if (shape_fits(given, out)) {
        *out = *given;
        return true;
    }
    shape wanted = *out;
    size_t count = given->rank == 0 ? 1 : (size_t)given->dims[0], room;
    for (size_t axis = 0; given->rank == 0 && axis < out->rank; axis++)
        if (out->dims[axis] == DYNAMIC) out->dims[axis] = 1;
    if (given->rank <= 1 && shape_count(out, &room) && room == count) return true;
    if (c->width == 1) return error_set(err, ERR_INVALID, "it must be one value, not a list");
    if (given->rank <= 1 && c->width > 0)
        return error_set(err, ERR_INVALID, "it has %zu value%s, but the model takes a list of %zu",
                         count, plural(count), c->width);
    return error_set(err, ERR_INVALID, "it has the shape %s, but the model takes %s for each row",
                     shape_text(given).text, shape_text(&wanted).text);
}

bool frame_end_cell(frame *f, const table_column *c, const shape *given, error *err) {
    bool is_first = frame_column_of(f, c)->rows++ == 0;
    if (f->layout->is_named)
        return !given || given->rank == 0 ||
               error_set(err, ERR_INVALID, "it must be one value, not a list");
    if (!is_first && c->width == 1 && (!given || given->rank == 0)) return true;

    shape cell, *usual = &f->cells[c - f->layout->columns];
    if (!fit_cell(c, given, &cell, err)) return false;
    if (is_first) *usual = cell;
    return shape_equal(usual, &cell, 0) ||
           error_set(err, ERR_INVALID, "it has the shape %s, but the rows before it have %s",
                     shape_text(&cell).text, shape_text(usual).text);
}

bool frame_blame(const frame *f, size_t row, const table_column *c, error *err) {
    return err->kind == ERR_INVALID &&
           error_within(err, "row %zu (from 0), column %s", row, name_of(f, c).text);
}

bool frame_blame_row(size_t row, error *err) {
    return err->kind == ERR_INVALID && error_within(err, "row %zu (from 0)", row);
}

bool frame_fail_missing(const frame *f, const table_column *c, error *err) {
    if (table_lacks_names(f->layout))
        return error_set(err, ERR_INVALID,
                         "the model's file names no columns, only its input '%s' of shape %s; send "
                         "each row as a list, or set table.columns in its inferd.json",
                         c->name, shape_text(&c->spec->shape).text);
    for (const bytes *name = f->ignored; name < f->ignored + f->ignored_count; name++) {
        suggestion near = {.wrong = *name};
        suggestion_offer(&near, c->name);
        if (near.best && near.distance < name->size)
            return error_set(err, ERR_INVALID, "column %s is missing; is '%.*s' meant for it?",
                             name_of(f, c).text, BYTES_ARG(*name));
    }
    bool is_alone = f->layout->required == 1 && !f->layout->is_named && f->ignored_count > 0;
    return error_set(err, ERR_INVALID, "column %s is missing%s", name_of(f, c).text,
                     is_alone ? "; table.columns in inferd.json can give it another name" : "");
}

bool frame_fail_repeated(const frame *f, const table_column *c, error *err) {
    if (!f->aliases || !f->aliases[c - f->layout->columns])
        return error_set(err, ERR_INVALID, "column '%.100s' is given twice", c->name);
    return error_set(err, ERR_INVALID,
                     "column %s is given twice, or two columns were renamed alike by skl2onnx; for "
                     "that, list their own names as table.columns in the model's inferd.json",
                     name_of(f, c).text);
}

void frame_ignore(frame *f, bytes name) {
    for (size_t i = 0; i < f->ignored_count; i++)
        if (bytes_equal(f->ignored[i], name)) return;
    if (f->ignored_count < MOST_IGNORED)
        f->ignored[f->ignored_count++] = name;
    else
        f->ignored_beyond++;
}

/* A model's inputs need not have one number of rows, but a table's columns must: a column of one
 * value would be broadcast to the others' length. */
static bool check_lengths(const frame *f, error *err) {
    const table_layout *t = f->layout;
    size_t first = SIZE_MAX;
    for (size_t i = 0; i < t->required; i++) {
        const table_column *c = &t->columns[i];
        size_t rows = f->columns[i].rows;
        if (rows == 0) return frame_fail_missing(f, c, err);
        if (!t->is_named && (c->width != 1 || c->spec->shape.rank != 2)) continue;
        first = MIN(first, i);
        if (rows != f->columns[first].rows)
            return error_set(err, ERR_INVALID, "column %s has %zu row%s, but column %s has %zu",
                             name_of(f, c).text, rows, plural(rows),
                             name_of(f, &t->columns[first]).text, f->columns[first].rows);
    }
    return true;
}

static bool shape_input(const frame *f, const table_column *c, shape *out, error *err) {
    const tensor_spec *spec = c->spec;
    int64_t rows = (int64_t)frame_column_of(f, c)->rows;
    int64_t fixed = spec->shape.rank > 0 ? spec->shape.dims[0] : 1;
    uint64_t most = f->model->settings.triton.max_batch_size;
    if (fixed != DYNAMIC && rows != fixed)
        return error_set(err, ERR_INVALID,
                         "input '%s' has the fixed shape %s, so a request must have %" PRId64
                         " row%s, not %" PRId64 "; export the model with a dynamic first axis",
                         spec->name, shape_text(&spec->shape).text, fixed, plural((uint64_t)fixed),
                         rows);
    if (most > 0 && (uint64_t)rows > most)
        return error_set(err, ERR_INVALID,
                         "there are %" PRId64 " rows, but the model's max_batch_size is %" PRIu64,
                         rows, most);
    shape cell = !f->layout->is_named ? f->cells[c - f->layout->columns] : row_shape(spec);
    if (f->layout->is_named && (spec->any_rank || spec->shape.rank == 2))
        cell = (shape){1, {(int64_t)c->span}};
    *out = (shape){spec->shape.rank > 0 ? cell.rank + 1 : 0, {rows}};
    memcpy(out->dims + 1, cell.dims, cell.rank * sizeof *cell.dims);
    if (spec->reshaped) shape_convert(out, &spec->shape, &spec->inner);
    return true;
}

/* Each column's `size` becomes its place in its data. */
static void interleave(frame_column *columns, size_t count, size_t width, char *to) {
    for (size_t i = 0; i < count; i++)
        columns[i].data.size = 0;
    for (size_t row = 0; row < columns->rows; row++) {
        for (frame_column *c = columns; c < columns + count; c++) {
            const char *from = c->data.data + c->data.size;
            uint32_t length = 0;
            if (width == 0) memcpy(&length, from, sizeof length);
            size_t size = width > 0 ? width : sizeof length + length;
            to = mempcpy(to, from, size);
            c->data.size += size;
        }
    }
}

static bool feed_input(frame *f, const table_column *c, job *j, error *err) {
    frame_column *columns = frame_column_of(f, c);
    tensor t = {.type = c->spec->type};
    for (size_t i = 0; i < c->span; i++)
        t.size += columns[i].data.size;
    char *room = shape_input(f, c, &t.shape, err) ? job_alloc(j, t.size, err) : NULL;
    if (!(t.data = room)) return false;
    if (c->span > 1)
        interleave(columns, c->span, datatype_width(t.type), room);
    else if (t.size > 0)
        memcpy(room, columns->data.data, t.size);
    return job_add_input(j, c->input, &t);
}

bool frame_feed(frame *f, job *j, error *err) {
    const table_layout *t = f->layout;
    if (!check_lengths(f, err)) return false;
    for (const table_column *c = t->columns; c < t->columns + t->count; c += c->span)
        if (frame_column_of(f, c)->rows > 0 && !feed_input(f, c, j, err)) return false;
    const spec_list *outputs = &f->model->wire.outputs;
    for (size_t i = 0; i < outputs->count; i++)
        if (outputs->items[i].presence != DEFAULTED) job_want_output(j, i);
    f->rows = f->columns->rows;
    free_columns(f);
    request_refund(f->request, f->charged);
    f->charged = 0;
    return true;
}

size_t frame_put_gaps(const frame *f, size_t row, buffer *out) {
    const gap *gaps = (const gap *)f->gaps.data;
    const table_column *last = NULL;
    size_t count = 0;
    for (size_t i = 0; i < f->gaps.size / sizeof *gaps && count < GAPS_LISTED; i++) {
        if (gaps[i].row != row || gaps[i].column == last) continue;
        last = gaps[i].column;
        buffer_printf(out, "%s%s", count++ > 0 ? ", " : "", name_of(f, last).text);
    }
    return count;
}
