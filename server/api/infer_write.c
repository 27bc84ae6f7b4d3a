#include <stdlib.h>

#include "base/json_write.h"
#include "server/api/infer_message.h"
#include "server/protocol/output.h"

static bool is_binary(const inference *i, size_t n) {
    choice said = inference_form(i, n)->binary;
    return !output_is_shared(i, n) && (said == UNSAID ? i->binary_by_default : said == YES);
}

static size_t classes_of(const inference *i, size_t n) {
    return inference_form(i, n)->classes;
}

size_t inference_writing_cost(const inference *i) {
    enum { TEXT_PER_BYTE = 3, COPIED_PER_BYTE = 16 };
    const job *j = i->job;
    size_t cost = 0;
    for (size_t n = 0; n < j->output_count; n++) {
        if (output_is_shared(i, n)) continue;
        if (!is_binary(i, n) || classes_of(i, n) > 0)
            cost += j->outputs[n].size * TEXT_PER_BYTE;
        else if (!i->borrows)
            cost += j->outputs[n].size / COPIED_PER_BYTE;
    }
    return cost;
}

size_t inference_most_bytes(const inference *i) {
    enum { ENVELOPE = 256 };
    const job *j = i->job;
    size_t most = ENVELOPE + LONGEST_ESCAPE * (strlen(j->model->name) + i->id.size);
    for (size_t n = 0; n < j->output_count; n++) {
        tensor t = job_output_on_wire(j, n);
        most += ENVELOPE + LONGEST_ESCAPE * strlen(inference_output_name(i, n));
        if (classes_of(i, n) > 0) /* once as strings, and once in the reply */
            most += 2 * output_most_made(i, n);
        else if (is_binary(i, n))
            most += i->borrows ? MIN(t.size, WORTH_LENDING) : t.size;
        else if (!output_is_shared(i, n))
            most += json_data_most(&t);
    }
    return most;
}

static bool put_output(buffer *out, const inference *i, size_t n, const tensor *t, error *err) {
    const char *name = inference_output_name(i, n);
    buffer_puts(out, "{\"name\":");
    json_put_string(out, bytes_of(name));
    buffer_putc(out, ',');
    json_put_form(out, t->type, &t->shape);
    if (is_binary(i, n)) {
        buffer_puts(out, ",\"parameters\":{\"binary_data_size\":");
        json_put_unsigned(out, t->size);
        buffer_putc(out, '}');
    } else if (!output_is_shared(i, n)) {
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

bool inference_write(const inference *i, reply *out, error *err) {
    const job *j = i->job;
    if (!buffer_try_reserve(&out->body, inference_most_bytes(i), err)) return false;
    buffer *classes = xcalloc(j->output_count, sizeof *classes);
    bool ok = true;
    open_response(&out->body, i, j->model);
    for (size_t n = 0; ok && n < j->output_count; n++) {
        tensor t;
        ok = output_make(i, n, &classes[n], &t, err) && put_output(&out->body, i, n, &t, err);
    }
    json_close(&out->body, ']');
    buffer_putc(&out->body, '}');
    if (ok) append_binary(i, j, classes, out);

    for (size_t n = 0; n < j->output_count; n++)
        buffer_free(&classes[n]);
    free(classes);
    return ok;
}
