/* Reads one input tensor, from JSON or from binary data. */
#include <inttypes.h>

#include "base/json_tensor.h"
#include "server/api/infer_message.h"
#include "server/api/json_parameters.h"
#include "server/protocol/input.h"

typedef enum field { NAME, DATATYPE, SHAPE, DATA, PARAMETERS, FIELD_COUNT } field;

static const char *const field_names[FIELD_COUNT] = {"name", "datatype", "shape", "data",
                                                     "parameters"};

typedef struct json_input {
    input input;
    bool seen[FIELD_COUNT];
    json_reader at_data; /* for "data" that came before what is needed to read it */
    bool is_binary, is_unsized;
    uint64_t binary_size;
} json_input;

static void read_text(json_reader *r, const char *what, input *in,
                      bool (*set)(input *, bytes, error *)) {
    bytes text;
    if (json_read_string(r, what, &text) && !set(in, text, r->err)) json_abandon(r);
}

static void read_shape(json_reader *r, input *in) {
    int64_t size;
    for (bool fresh = json_open_array(r, "'shape'"); json_next_element(r, &fresh);)
        if (json_read_integer(r, "each dimension in 'shape'", &size) &&
            !input_add_dimension(in, size, r->err))
            json_abandon(r);
}

static void read_parameters(json_reader *r, json_input *in) {
    parameter p;
    for (bool fresh = json_open_object(r, "'parameters'"); json_next_parameter(r, &fresh, &p);) {
        bool is_size = parameter_is(&p, "binary_data_size");
        in->is_binary |= is_size;
        if (is_size ? !parameter_get_count(&p, &in->binary_size, r->err)
                    : !input_set_parameter(&in->input, &p, r->err))
            json_abandon(r);
    }
}

static bool read_data(json_reader *r, input *in) {
    tensor *t = &in->tensor;
    in->is_text = true;
    if (!input_check_form(in, r->err)) return json_abandon(r);
    void *room = job_alloc(in->inference->job, json_data_room(r, t->type, tensor_count(t)), r->err);
    return room ? json_read_data(r, t, room) : json_abandon(r);
}

static void read_field(json_reader *r, json_input *in, field which) {
    if (which == NAME) {
        read_text(r, "an input's 'name'", &in->input, input_set_name);
    } else if (which == DATATYPE) {
        read_text(r, "'datatype'", &in->input, input_set_datatype);
    } else if (which == SHAPE) {
        read_shape(r, &in->input);
    } else if (which == PARAMETERS) {
        read_parameters(r, in);
    } else if (in->seen[NAME] && in->seen[DATATYPE] && in->seen[SHAPE]) {
        read_data(r, &in->input);
    } else {
        in->at_data = *r;
        json_skim(r);
    }
}

static bool read_fields(json_reader *r, json_input *in, const bytes *binary) {
    bytes key;
    for (bool fresh = json_open_object(r, "each input"); json_next_key(r, &fresh, &key);) {
        field which = 0;
        while (which < FIELD_COUNT && !bytes_are(key, field_names[which]))
            which++;
        if (which == FIELD_COUNT) {
            json_skip(r);
        } else if (in->seen[which]) {
            json_fail_with(r, "'%s' is given twice", field_names[which]);
        } else {
            in->seen[which] = true;
            read_field(r, in, which);
        }
    }
    for (field which = NAME; which <= SHAPE; which++)
        if (!in->seen[which])
            json_fail_with(r, "%s has no '%s'", in->input.name.data ? "it" : "an input",
                           field_names[which]);
    if (input_is_shared(&in->input))
        return in->seen[DATA] || in->is_binary
                   ? json_fail(r, "it has both data and the parameter 'shared_memory_region'")
                   : !r->failed;
    /* As OpenVINO Model Server's clients send a photo. */
    if (!in->seen[DATA] && !in->is_binary && binary->size > 0) {
        in->is_binary = in->is_unsized = true;
        in->binary_size = binary->size;
    }
    if (in->seen[DATA] == in->is_binary)
        json_fail_with(r, "it needs either 'data' or the parameter 'binary_data_size'");
    return !r->failed && (!in->at_data.at || read_data(&in->at_data, &in->input));
}

static bool take_binary(input *in, bytes *binary, uint64_t size, error *err) {
    if (!binary->data)
        return error_set(err, ERR_INVALID, "binary data needs the header " SPLIT_HEADER);
    if (size > binary->size)
        return error_set(err, ERR_INVALID,
                         "'binary_data_size' is %" PRIu64 ", but %zu bytes of the body are left",
                         size, binary->size);
    bytes data = {binary->data, size};
    *binary = bytes_after(*binary, size);
    return input_lend_binary(in, data, err);
}

/* The body is the one string, without its length. */
static bool take_raw_string(input *in, bytes *binary, error *err) {
    tensor *t = &in->tensor;
    t->size = sizeof(uint32_t) + binary->size;
    char *room = job_alloc(in->inference->job, t->size, err);
    if (!(t->data = room)) return false;
    room = mempcpy(room, &(uint32_t){(uint32_t)binary->size}, sizeof(uint32_t));
    memcpy(room, binary->data, binary->size);
    binary->size = 0;
    return input_check_data(in, err);
}

/* Some of OpenVINO Model Server's clients put no length before the photo either. */
static bool is_bare_string(const json_input *in, bytes binary) {
    tensor t = in->input.tensor;
    t.data = binary.data;
    t.size = binary.size;
    return in->is_unsized && t.type == TYPE_BYTES && tensor_count(&t) == 1 && !tensor_is_whole(&t);
}

static bool read_binary(json_input *in, bytes *binary, error *err) {
    if (!is_bare_string(in, *binary)) return take_binary(&in->input, binary, in->binary_size, err);
    return input_check_form(&in->input, err) && take_raw_string(&in->input, binary, err);
}

bool input_read(json_reader *r, bytes *binary, inference *i) {
    json_input in = {.input.inference = i};
    if (read_fields(r, &in, binary) && (!in.is_binary || read_binary(&in, binary, r->err)) &&
        input_finish(&in.input, r->err))
        return true;
    input_blame(&in.input, r->err);
    return json_abandon(r);
}

/* The batch is one row, and the size of the body decides one more axis at most. */
static bool choose_raw_shape(const model_info *m, tensor *t, size_t size, error *err) {
    int64_t *free_dim = NULL;
    if (model_has_batch_axis(m)) t->shape.dims[0] = 1;
    for (int64_t *dim = t->shape.dims; dim < t->shape.dims + t->shape.rank; dim++) {
        if (*dim != DYNAMIC) continue;
        if (free_dim) return error_set(err, ERR_INVALID, "it has more than one dynamic axis");
        *(free_dim = dim) = 1;
    }
    size_t step = tensor_count(t) * datatype_width(t->type);
    if (free_dim && step > 0) *free_dim = (int64_t)(size / step);
    return true;
}

bool input_read_raw(bytes *binary, inference *i, error *err) {
    const model_info *m = i->job->model;
    input in = {.inference = i};
    if (!signature_sole_input(&m->signature, &in.index))
        return error_set(err, ERR_INVALID,
                         "a raw body (" SPLIT_HEADER ": 0) needs a model with "
                         "exactly one input");
    const tensor_spec *spec = input_spec(&in);
    in.tensor = (tensor){.type = spec->type, .shape = spec->shape};
    bool ok = choose_raw_shape(m, &in.tensor, binary->size, err) &&
              (spec->type == TYPE_BYTES ? take_raw_string(&in, binary, err)
                                        : take_binary(&in, binary, binary->size, err));
    return ok ? input_add_to_job(&in, err)
              : error_within(err, "input '%s' as a raw body", spec->name);
}
