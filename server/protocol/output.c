#include "server/protocol/output.h"

#include <stdlib.h>

#include "base/json_write.h"
#include "base/ranking.h"

/* "value:index" or "value:index:label". */
static void put_class(buffer *out, const tensor *t, size_t first, size_t index,
                      const line_list *labels) {
    size_t opened = tensor_open_string(out);
    if (datatype_is_integer(t->type))
        json_put_element(out, t, first + index);
    else
        buffer_printf(out, "%f", tensor_number(t, first + index));
    buffer_printf(out, ":%zu", index);
    if (index < labels->count && *labels->items[index])
        buffer_printf(out, ":%s", labels->items[index]);
    tensor_close_string(out, opened);
}

/* Triton's classification extension gives the top of each row, or of the whole if it has no rows.
 */
typedef struct ranking {
    bool by_rows;
    size_t rows, width, count;
} ranking;

static ranking ranking_of(const job *j, const tensor *t, size_t wanted) {
    bool by_rows = model_gave_rows(j->model, t, j->rows);
    size_t rows = by_rows ? (size_t)t->shape.dims[0] : 1, width = tensor_count(t) / MAX(rows, 1);
    return (ranking){by_rows, rows, width, MIN(wanted, width)};
}

static size_t most_for_classes(const job *j, const line_list *labels, const tensor *t,
                               size_t wanted) {
    enum { LONGEST_FLOAT = 80, LONGEST_DOUBLE = 350 }; /* as %f, with an index */
    size_t label = 0;
    for (size_t n = 0; n < labels->count; n++)
        label = MAX(label, strlen(labels->items[n]));
    ranking top = ranking_of(j, t, wanted);
    return top.rows * top.count * ((t->type == TYPE_FP64 ? LONGEST_DOUBLE : LONGEST_FLOAT) + label);
}

static tensor classify(const job *j, const line_list *labels, const tensor *t, size_t wanted,
                       buffer *storage) {
    ranking top = ranking_of(j, t, wanted);
    size_t *best = xcalloc(top.count, sizeof *best);
    for (size_t row = 0; top.count > 0 && row < top.rows; row++) {
        rank_highest(t, row * top.width, top.width, best, top.count);
        for (size_t n = 0; n < top.count; n++)
            put_class(storage, t, row * top.width, best[n], labels);
    }
    free(best);
    shape s = top.by_rows ? (shape){2, {(int64_t)top.rows, (int64_t)top.count}}
                          : (shape){1, {(int64_t)top.count}};
    return (tensor){TYPE_BYTES, s, buffer_view(storage).data, storage->size};
}

size_t output_most_made(const inference *i, size_t n) {
    size_t wanted = inference_form(i, n)->classes;
    if (wanted == 0) return 0;
    tensor t = job_output_on_wire(i->job, n);
    return most_for_classes(i->job, job_output_labels(i->job, n), &t, wanted);
}

bool output_make(const inference *i, size_t n, buffer *storage, tensor *out, error *err) {
    size_t wanted = inference_form(i, n)->classes;
    *out = job_output_on_wire(i->job, n);
    if (wanted == 0) return true;
    if (!buffer_try_reserve(storage, output_most_made(i, n), err)) return false;
    *out = classify(i->job, job_output_labels(i->job, n), out, wanted, storage);
    return true;
}
