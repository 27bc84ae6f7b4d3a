#include "server/tasks/table/predictions.h"

#include <math.h>
#include <stdlib.h>

#include "base/json_write.h"
#include "server/tasks/table/matrix_text.h"

#define ALL_ROWS SIZE_MAX

/* An output on its way into the reply. A classifier of several targets gives a matrix of scores for
 * each: as a sequence, or stacked along an axis before that of the rows. */
typedef struct output {
    const tensor_spec *spec;
    tensor tensor;
    size_t next;           /* the element to write */
    bytes unread;          /* the same, for strings */
    matrix_text *matrices; /* if it is a sequence of them, each with the request's rows */
    bool is_stack;
} output;

static output output_of(const job *j, size_t n) {
    return (output){.spec = &j->model->wire.outputs.items[j->wanted[n]],
                    .tensor = job_output_on_wire(j, n),
                    .unread = tensor_bytes(&j->outputs[n])};
}

static bool is_sequence_of_tensors(output o) {
    bytes first;
    return o.spec->as_json && tensor_take_string(&o.unread, &first) && is_tensor_text(first);
}

static matrix_text *open_matrices(output o, size_t rows) {
    size_t count = tensor_count(&o.tensor);
    matrix_text *all = xcalloc(count, sizeof *all);
    bytes item;
    for (matrix_text *m = all; m < all + count; m++) {
        if (tensor_take_string(&o.unread, &item) && matrix_text_open(item, m) && m->rows == rows)
            continue;
        free(all);
        return NULL;
    }
    return all;
}

/* The run's shape cannot tell, when there are as many targets as rows. */
static void find_targets(const frame *f, output *o) {
    const shape *declared = &o->spec->shape, *got = &o->tensor.shape;
    if (is_sequence_of_tensors(*o)) o->matrices = open_matrices(*o, f->rows);
    o->is_stack = o->tensor.type != TYPE_BYTES && declared->rank == 3 && declared->dims[0] > 1 &&
                  declared->dims[1] == DYNAMIC && shape_fits(got, declared) &&
                  (size_t)got->dims[1] == f->rows &&
                  f->layout->columns->spec->shape.dims[0] == DYNAMIC;
}

/* Whether its first axis is that of the rows. */
static bool has_rows(const output *o, size_t rows) {
    return o->tensor.shape.rank > 0 && (size_t)o->tensor.shape.dims[0] == rows && !o->is_stack &&
           !is_sequence_of_tensors(*o);
}

/* In doubles: with an axis of length 0, the others may be as long as they like. */
size_t predictions_most_bytes(const frame *f, const job *j) {
    enum { ENVELOPE = 64, PUNCTUATION = 4 };
    double most = ENVELOPE + PUNCTUATION * (double)f->rows;
    for (size_t n = 0; n < j->output_count; n++) {
        output o = output_of(j, n);
        double lists = 1, name = (double)(LONGEST_ESCAPE * strlen(o.spec->name) + PUNCTUATION);
        most += (double)(o.spec->as_json ? o.tensor.size : json_data_most(&o.tensor)) +
                name * (double)MAX(f->rows, 1);
        /* A list around each row of a matrix may be longer than the row. */
        if (is_sequence_of_tensors(o)) most += 2 * (double)o.tensor.size;
        for (size_t axis = 0; axis < o.tensor.shape.rank; axis++) {
            most += PUNCTUATION * lists;
            lists *= (double)o.tensor.shape.dims[axis];
        }
    }
    return (size_t)fmin(most, (double)(SIZE_MAX / 4));
}

size_t predictions_cost(const frame *f, const job *j) {
    return predictions_most_bytes(f, j) / 2;
}

/* The first element that is or holds NaN, or else how many there are. */
static size_t find_nan(output o) {
    /* A class of a map may have that name. */
    const char *mark = is_sequence_of_tensors(o) ? "\"NaN\"" : ":\"NaN\"";
    size_t count = tensor_count(&o.tensor), i = 0;
    if (datatype_is_float(o.tensor.type)) {
        while (i < count && !isnan(tensor_number(&o.tensor, i)))
            i++;
        return i;
    }
    for (bytes text; o.spec->as_json && tensor_take_string(&o.unread, &text); i++)
        if (memmem(text.data, text.size, mark, strlen(mark))) return i;
    return count;
}

/* A classifier gives some label even then, and nothing else would show that it means nothing. */
static bool check_numbers(const frame *f, const output *o, error *err) {
    size_t at = find_nan(*o), count = tensor_count(&o->tensor);
    if (at == count) return true;
    if (!has_rows(o, f->rows))
        return error_set(err, ERR_INVALID, "the model gives NaN in output '%s'", o->spec->name);

    size_t row = at / (count / f->rows);
    buffer names = {0};
    size_t gaps = frame_put_gaps(f, row, &names);
    if (gaps > 0)
        error_format(err, ERR_INVALID,
                     "the model gives NaN in output '%s', as it does where it has no imputer; send "
                     "a number for the null in column%s %s",
                     o->spec->name, plural(gaps), buffer_text(&names));
    else
        error_format(err, ERR_INVALID,
                     "the model gives NaN in output '%s'; is a value out of range?", o->spec->name);
    buffer_free(&names);
    return frame_blame_row(row, err);
}

/* What lies along the axes from `axis` on. False for a string that is not UTF-8. */
static bool put_part(buffer *out, output *o, size_t axis) {
    const tensor *t = &o->tensor;
    bytes text;
    if (axis < t->shape.rank) {
        buffer_putc(out, '[');
        for (int64_t i = 0; i < t->shape.dims[axis]; i++) {
            if (i > 0) buffer_putc(out, ',');
            if (!put_part(out, o, axis + 1)) return false;
        }
        buffer_putc(out, ']');
    } else if (t->type != TYPE_BYTES) {
        json_put_element(out, t, o->next++);
    } else if (tensor_take_string(&o->unread, &text)) {
        if (!o->spec->as_json) return json_put_string(out, text);
        buffer_append(out, text.data, text.size);
    }
    return true;
}

/* For each target, the scores of one row. */
static void put_targets(buffer *out, output *o, size_t row) {
    const int64_t *dims = o->tensor.shape.dims;
    buffer_putc(out, '[');
    for (size_t target = 0; target < (size_t)dims[0]; target++) {
        if (target > 0) buffer_putc(out, ',');
        if (o->matrices) {
            matrix_text_put_row(out, &o->matrices[target]);
        } else {
            o->next = (target * (size_t)dims[1] + row) * (size_t)dims[2];
            put_part(out, o, 2);
        }
    }
    buffer_putc(out, ']');
}

static void put_matrices(buffer *out, output *o) {
    buffer_putc(out, '[');
    for (matrix_text *m = o->matrices; m < o->matrices + tensor_count(&o->tensor); m++) {
        buffer_puts(out, m > o->matrices ? ",[" : "[");
        for (size_t row = 0; row < m->rows; row++) {
            if (row > 0) buffer_putc(out, ',');
            matrix_text_put_row(out, m);
        }
        buffer_putc(out, ']');
    }
    buffer_putc(out, ']');
}

/* Rows must be written in order. */
static bool put_output(buffer *out, output *o, size_t row) {
    if (row != ALL_ROWS && (o->matrices || o->is_stack))
        put_targets(out, o, row);
    else if (o->matrices)
        put_matrices(out, o);
    else
        return put_part(out, o, row == ALL_ROWS ? 0 : 1);
    return true;
}

static bool put_outputs(buffer *out, output *all, size_t count, size_t row, bool named,
                        error *err) {
    if (named) buffer_putc(out, '{');
    for (output *o = all; o < all + count; o++) {
        if (o > all) buffer_putc(out, ',');
        if (named) {
            json_put_string(out, bytes_of(o->spec->name));
            buffer_putc(out, ':');
        }
        if (!put_output(out, o, row))
            return error_set(err, ERR_INVALID,
                             "output '%s' holds bytes that are not UTF-8, which JSON cannot carry; "
                             "ask /v2/models/NAME/infer for it as binary data",
                             o->spec->name);
    }
    if (named) buffer_putc(out, '}');
    return true;
}

static bool put_rows(buffer *out, output *all, size_t count, size_t rows, bool is_frame,
                     error *err) {
    for (output *o = all; o < all + count; o++) {
        if (o->matrices || o->is_stack) continue;
        if (!has_rows(o, rows))
            return error_set(err, ERR_INVALID,
                             "output '%s' has the shape %s, with no part for each of the %zu "
                             "row%s; send 'inputs' to get it whole",
                             o->spec->name, shape_text(&o->tensor.shape).text, rows, plural(rows));
        if (is_frame && tensor_count(&o->tensor) == rows) o->tensor.shape.rank = 1;
    }
    buffer_putc(out, '[');
    for (size_t row = 0; row < rows; row++) {
        if (row > 0) buffer_putc(out, ',');
        if (!put_outputs(out, all, count, row, is_frame || count != 1, err)) return false;
    }
    buffer_putc(out, ']');
    return true;
}

bool predictions_write(const frame *f, const job *j, predictions_form form, buffer *out,
                       error *err) {
    if (!buffer_try_reserve(out, predictions_most_bytes(f, j), err)) return false;
    size_t count = j->output_count;
    output *all = xcalloc(count, sizeof *all);
    bool ok = true;
    for (size_t n = 0; ok && n < count; n++) {
        all[n] = output_of(j, n);
        find_targets(f, &all[n]);
        ok = !f->layout->predicts || check_numbers(f, &all[n], err);
    }
    buffer_puts(out, form == EACH_OUTPUT ? "{\"outputs\":" : "{\"predictions\":");
    if (form == EACH_ROW || form == MLFLOW_FRAME)
        ok = ok && put_rows(out, all, count, f->rows, form == MLFLOW_FRAME, err);
    else
        ok =
            ok && put_outputs(out, all, count, ALL_ROWS, form == MLFLOW_TENSORS || count != 1, err);
    buffer_putc(out, '}');
    for (size_t n = 0; n < count; n++)
        free(all[n].matrices);
    free(all);
    return ok;
}
