#include "server/api/infer_message.h"
#include "server/api/json_parameters.h"

static void read_output_parameters(json_reader *r, output_form *form) {
    parameter p;
    for (bool fresh = json_open_object(r, "'parameters'"); json_next_parameter(r, &fresh, &p);)
        if (!output_set_parameter(form, &p, r->err)) json_abandon(r);
}

static bool read_output(json_reader *r, inference *i) {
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
    return inference_want_output(i, name, &form, r->err) || json_abandon(r);
}

static void read_parameters(json_reader *r, inference *i) {
    parameter p;
    for (bool fresh = json_open_object(r, "'parameters'"); json_next_parameter(r, &fresh, &p);)
        if (!inference_set_parameter(i, &p, r->err)) json_abandon(r);
}

static bool read_envelope(json_reader *r, inference *i, bytes *binary) {
    bytes key, id = {0};
    for (bool fresh = json_open_object(r, "the request"); json_next_key(r, &fresh, &key);) {
        if (bytes_are(key, "inputs")) {
            for (bool first = json_open_array(r, "'inputs'"); json_next_element(r, &first);)
                input_read(r, binary, i);
        } else if (bytes_are(key, "outputs")) {
            for (bool first = json_open_array(r, "'outputs'"); json_next_element(r, &first);)
                read_output(r, i);
        } else if (bytes_are(key, "parameters")) {
            read_parameters(r, i);
        } else if (bytes_are(key, "id")) {
            json_read_string(r, "'id'", &id);
        } else {
            json_skip(r);
        }
    }
    buffer_append(&i->id, id.data, id.size);
    return json_reader_finish(r);
}

bool inference_read(inference *i, body *b, error *err) {
    bytes binary = b->binary;
    if (b->split == 0) {
        i->binary_by_default = true;
        if (!input_read_raw(&binary, i, err)) return false;
    } else if (b->text.size == 0) {
        return error_set(err, ERR_INVALID, "the body is empty; send JSON with a list of 'inputs'");
    } else {
        json_reader r = json_reader_start(b->text.data, b->text.size, err);
        if (!read_envelope(&r, i, &binary)) return false;
    }
    if (binary.size > 0)
        return error_set(
            err, ERR_INVALID,
            "the body has %zu byte%s more than the inputs' 'binary_data_size' add up to",
            binary.size, plural(binary.size));
    return inference_finish(i, err);
}
