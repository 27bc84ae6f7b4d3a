#include <stdlib.h>

#include "base/clock.h"
#include "server/api/infer_message.h"
#include "server/tasks/vision/photo.h"

void inference_free(inference *i) {
    buffer_free(&i->id);
    free(i->forms);
}

static void read_output_parameters(json_reader *r, output_form *form) {
    bytes key;
    for (bool fresh = json_open_object(r, "'parameters'"); json_next_key(r, &fresh, &key);) {
        bool binary;
        int64_t classes;
        if (bytes_are(key, "binary_data")) {
            if (json_read_bool(r, "'binary_data'", &binary)) form->binary = binary ? YES : NO;
        } else if (bytes_are(key, "classification")) {
            if (!json_read_integer(r, "'classification'", &classes)) return;
            if (classes < 0) json_fail_with(r, "'classification' cannot be negative");
            form->classes = (size_t)classes;
        } else if (bytes_are(key, "shared_memory_region")) {
            json_fail_with(r, "shared memory is not supported; ask for the output as binary data");
        } else {
            json_skip(r);
        }
    }
}

static bool read_output(json_reader *r, inference *i, job *j) {
    bytes key, name = {0};
    output_form form = {0};
    for (bool fresh = json_open_object(r, "each output"); json_next_key(r, &fresh, &key);) {
        if (bytes_are(key, "name"))
            json_read_string(r, "an output's 'name'", &name);
        else if (bytes_are(key, "parameters"))
            read_output_parameters(r, &form);
        else
            json_skip(r);
    }
    if (r->failed || !name.data) return json_fail(r, "an output has no 'name'");

    const spec_list *specs = &j->model->wire.outputs;
    size_t index;
    if (!spec_require(specs, "output", name, &index, r->err)) return json_abandon(r);
    if (!job_want_output(j, index))
        return json_fail(r, "output '%.*s' is asked for twice", BYTES_ARG(name));
    if (form.classes > 0 && specs->items[index].type == TYPE_BYTES)
        return json_fail(r, "output '%.*s' holds no numbers to classify by", BYTES_ARG(name));
    if (!i->forms) i->forms = xcalloc(specs->count, sizeof *i->forms);
    i->forms[j->output_count - 1] = form;
    return true;
}

static uint64_t read_count(json_reader *r, const char *what) {
    int64_t value = 0;
    if (json_read_integer(r, what, &value) && value < 0)
        json_fail_with(r, "%s cannot be negative", what);
    return (uint64_t)MIN(MAX(value, 0), INT64_MAX / 2 / (int64_t)MICROSECOND);
}

static void read_parameters(json_reader *r, inference *i, job *j) {
    bytes key;
    for (bool fresh = json_open_object(r, "'parameters'"); json_next_key(r, &fresh, &key);) {
        if (bytes_are(key, "binary_data_output"))
            json_read_bool(r, "'binary_data_output'", &i->binary_by_default);
        else if (bytes_are(key, "priority"))
            j->priority = read_count(r, "'priority'");
        else if (bytes_are(key, "timeout"))
            j->patience = read_count(r, "'timeout', in microseconds,") * MICROSECOND;
        else
            json_skip(r);
    }
}

static bool read_envelope(json_reader *r, inference *i, bytes *binary, job *j) {
    bytes key, id = {0};
    for (bool fresh = json_open_object(r, "the request"); json_next_key(r, &fresh, &key);) {
        if (bytes_are(key, "inputs")) {
            for (bool first = json_open_array(r, "'inputs'"); json_next_element(r, &first);)
                input_read(r, binary, j);
        } else if (bytes_are(key, "outputs")) {
            for (bool first = json_open_array(r, "'outputs'"); json_next_element(r, &first);)
                read_output(r, i, j);
        } else if (bytes_are(key, "parameters")) {
            read_parameters(r, i, j);
        } else if (bytes_are(key, "id")) {
            json_read_string(r, "'id'", &id);
        } else {
            json_skip(r);
        }
    }
    buffer_append(&i->id, id.data, id.size);
    return json_reader_finish(r);
}

static bool check_complete(const job *j, error *err) {
    const spec_list *specs = &j->model->wire.inputs;
    const recipe *r = &j->model->recipe;
    for (size_t index = 0, given = 0; index < specs->count; index++) {
        const tensor_spec *spec = &specs->items[index];
        if (given < j->input_count && j->inputs[given].index == index)
            given++;
        else if (spec->presence == REQUIRED &&
                 !(photo_is_encoded(j) && (index == r->pixel_mask || index == r->canvas_size)))
            return error_set(err, ERR_INVALID, "input '%s' (%s %s) is missing from 'inputs'",
                             spec->name, datatype_name(spec->type), shape_text(&spec->shape).text);
    }
    return true;
}

static void want_usual_outputs(job *j) {
    const spec_list *specs = &j->model->wire.outputs;
    for (size_t index = 0; index < specs->count; index++)
        if (specs->items[index].presence != DEFAULTED) job_want_output(j, index);
}

bool inference_read(inference *i, body *b, job *j, error *err) {
    bytes binary = b->binary;
    if (b->split == 0) {
        i->binary_by_default = true;
        if (!input_read_raw(&binary, j, err)) return false;
    } else if (b->text.size == 0) {
        return error_set(err, ERR_INVALID, "the body is empty; send JSON with a list of 'inputs'");
    } else {
        json_reader r = json_reader_start(b->text.data, b->text.size, err);
        if (!read_envelope(&r, i, &binary, j)) return false;
    }
    if (binary.size > 0)
        return error_set(
            err, ERR_INVALID,
            "the body has %zu byte%s more than the inputs' 'binary_data_size' add up to",
            binary.size, plural(binary.size));
    if (j->output_count == 0) want_usual_outputs(j);
    return check_complete(j, err);
}
