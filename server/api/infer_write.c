#include <stdlib.h>

#include "base/json_write.h"
#include "base/ranking.h"
#include "server/api/infer_message.h"

static bool is_binary(const inference *i, size_t n) {
    return i->forms && i->forms[n].binary != UNSAID ? i->forms[n].binary == YES
                                                    : i->binary_by_default;
}

static size_t classes_of(const inference *i, size_t n) {
    return i->forms ? i->forms[n].classes : 0;
}

size_t inference_writing_cost(const inference *i, const job *j) {
    enum { TEXT_PER_BYTE = 3, COPIED_PER_BYTE = 16 };
    size_t cost = 0;
    for (size_t n = 0; n < j->output_count; n++)
        if (!is_binary(i, n) || classes_of(i, n) > 0)
            cost += j->outputs[n].size * TEXT_PER_BYTE;
        else if (!i->borrows)
            cost += j->outputs[n].size / COPIED_PER_BYTE;
    return cost;
}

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

static ranking ranking_of(const model_info *m, const tensor *t, size_t wanted) {
    bool by_rows = model_has_batch_axis(m) && t->shape.rank > 0;
    size_t rows = by_rows ? (size_t)t->shape.dims[0] : 1, width = tensor_count(t) / MAX(rows, 1);
    return (ranking){by_rows, rows, width, MIN(wanted, width)};
}

static size_t most_for_classes(const model_info *m, const line_list *labels, const tensor *t,
                               size_t wanted) {
    enum { LONGEST_FLOAT = 80, LONGEST_DOUBLE = 350 }; /* as %f, with an index */
    size_t label = 0;
    for (size_t n = 0; n < labels->count; n++)
        label = MAX(label, strlen(labels->items[n]));
    ranking top = ranking_of(m, t, wanted);
    return top.rows * top.count * ((t->type == TYPE_FP64 ? LONGEST_DOUBLE : LONGEST_FLOAT) + label);
}

static tensor classify(const model_info *m, const line_list *labels, const tensor *t, size_t wanted,
                       buffer *storage) {
    ranking top = ranking_of(m, t, wanted);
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

size_t inference_most_bytes(const inference *i, const job *j) {
    enum { ENVELOPE = 256 };
    const model_info *m = j->model;
    size_t most = ENVELOPE + LONGEST_ESCAPE * (strlen(m->name) + i->id.size);
    for (size_t n = 0; n < j->output_count; n++) {
        const char *name = m->wire.outputs.items[j->wanted[n]].name;
        tensor t = job_output_on_wire(j, n);
        most += ENVELOPE + LONGEST_ESCAPE * strlen(name);
        if (classes_of(i, n) > 0) /* once as strings, and once in the reply */
            most += 2 * most_for_classes(m, job_output_labels(j, n), &t, classes_of(i, n));
        else if (is_binary(i, n))
            most += i->borrows ? MIN(t.size, WORTH_LENDING) : t.size;
        else
            most += json_data_most(&t);
    }
    return most;
}

static bool put_output(buffer *out, const char *name, const tensor *t, bool binary, error *err) {
    buffer_puts(out, "{\"name\":");
    json_put_string(out, bytes_of(name));
    buffer_putc(out, ',');
    json_put_form(out, t->type, &t->shape);
    if (binary) {
        buffer_puts(out, ",\"parameters\":{\"binary_data_size\":");
        json_put_unsigned(out, t->size);
        buffer_putc(out, '}');
    } else {
        buffer_puts(out, ",\"data\":");
        if (!json_put_data(out, t))
            return error_set(err, ERR_INVALID,
                             "output '%s' holds bytes that are not UTF-8, which "
                             "JSON cannot carry; ask for it with the parameter 'binary_data'",
                             name);
    }
    buffer_puts(out, "},");
    return true;
}

static void open_response(buffer *out, const inference *i, const model_info *m) {
    buffer_puts(out, "{\"model_name\":");
    json_put_string(out, bytes_of(m->name));
    buffer_puts(out, ",\"model_version\":");
    json_put_string(out, bytes_of(m->version));
    if (i->id.size > 0) {
        buffer_puts(out, ",\"id\":");
        json_put_string(out, buffer_view(&i->id));
    }
    buffer_puts(out, ",\"outputs\":[");
}

static void append_binary(const inference *i, const job *j, const buffer *classes, reply *out) {
    size_t split = out->body.size;
    bool any = false;
    for (size_t n = 0; n < j->output_count; n++) {
        if (!is_binary(i, n)) continue;
        any = true;
        if (classes_of(i, n) > 0)
            buffer_append(&out->body, classes[n].data, classes[n].size);
        else if (i->borrows)
            reply_lend(out, tensor_bytes(&j->outputs[n]));
        else
            buffer_append(&out->body, j->outputs[n].data, j->outputs[n].size);
    }
    out->content_type = any ? "application/octet-stream" : JSON_TYPE;
    if (any) reply_put_number(out, SPLIT_HEADER, split);
}

bool inference_write(const inference *i, const job *j, reply *out, error *err) {
    const model_info *m = j->model;
    if (!buffer_try_reserve(&out->body, inference_most_bytes(i, j), err)) return false;
    buffer *classes = xcalloc(j->output_count, sizeof *classes);
    bool ok = true;
    open_response(&out->body, i, m);
    for (size_t n = 0; ok && n < j->output_count; n++) {
        tensor t = job_output_on_wire(j, n);
        const char *name = m->wire.outputs.items[j->wanted[n]].name;
        size_t wanted = classes_of(i, n);
        if (wanted > 0) {
            const line_list *labels = job_output_labels(j, n);
            ok = buffer_try_reserve(&classes[n], most_for_classes(m, labels, &t, wanted), err);
            if (ok) t = classify(m, labels, &t, wanted, &classes[n]);
        }
        ok = ok && put_output(&out->body, name, &t, is_binary(i, n), err);
    }
    json_close(&out->body, ']');
    buffer_putc(&out->body, '}');
    if (ok) append_binary(i, j, classes, out);

    for (size_t n = 0; n < j->output_count; n++)
        buffer_free(&classes[n]);
    free(classes);
    return ok;
}
