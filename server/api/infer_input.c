/* Reads one input tensor, from JSON or from binary data. */
#include <inttypes.h>

#include "base/base64.h"
#include "base/json_tensor.h"
#include "server/api/file_text.h"
#include "server/api/infer_message.h"

typedef enum field { NAME, DATATYPE, SHAPE, DATA, PARAMETERS, FIELD_COUNT } field;

static const char *const field_names[FIELD_COUNT] = {"name", "datatype", "shape", "data",
                                                     "parameters"};

typedef struct input {
    job *job;
    bool seen[FIELD_COUNT];
    bytes name;
    size_t index;
    tensor tensor;

    json_reader at_data; /* for "data" that came before what is needed to read it */
    bool is_binary, is_base64;
    int64_t binary_size;
} input;

static bool read_datatype(json_reader *r, datatype *out) {
    bytes name;
    return json_read_string(r, "'datatype'", &name) &&
           (datatype_find(name, out) ||
            json_fail(r,
                      "'%.*s' is no datatype; they are BOOL, UINT8 to UINT64, INT8 to INT64, "
                      "FP16, BF16, FP32, FP64 and BYTES",
                      BYTES_ARG(name)));
}

static bool read_shape(json_reader *r, shape *out) {
    for (bool fresh = json_open_array(r, "'shape'"); json_next_element(r, &fresh); out->rank++) {
        if (out->rank == MAX_RANK) return json_fail(r, "'shape' has over %d dimensions", MAX_RANK);
        int64_t *dim = &out->dims[out->rank];
        if (!json_read_integer(r, "each dimension in 'shape'", dim)) return false;
        if (*dim < 0)
            return json_fail(r, "'shape' holds %" PRId64 "; give each dimension's real size", *dim);
    }
    size_t count;
    return shape_count(out, &count) || json_fail(r, "shape %s is too large", shape_text(out).text);
}

static void read_parameters(json_reader *r, input *in) {
    bytes key, value;
    for (bool fresh = json_open_object(r, "'parameters'"); json_next_key(r, &fresh, &key);) {
        if (bytes_are(key, "binary_data_size"))
            in->is_binary = json_read_integer(r, "'binary_data_size'", &in->binary_size);
        else if (bytes_are(key, "content_type") && json_peek(r) == '"')
            in->is_base64 = json_read_string(r, "", &value) && bytes_are(value, "base64");
        else if (bytes_are(key, "shared_memory_region"))
            json_fail_with(r, "shared memory is not supported; send the tensor as binary data");
        else
            json_skip(r);
    }
}

static const tensor_spec *spec_of(const input *in) {
    return &in->job->model->wire.inputs.items[in->index];
}

/* An image model's input may come as files, which are decoded later. */
static bool holds_files(const input *in) {
    const recipe *r = &in->job->model->recipe;
    return in->tensor.type == TYPE_BYTES && r->takes_images && in->index == r->input;
}

static bool check_form(const input *in, error *err) {
    return holds_files(in) || model_accepts(in->job->model, spec_of(in), &in->tensor, err);
}

static bool add_to_job(input *in) {
    const tensor_spec *spec = spec_of(in);
    if (spec->reshaped && !holds_files(in))
        shape_convert(&in->tensor.shape, &spec->shape, &spec->inner);
    return job_add_input(in->job, in->index, &in->tensor);
}

static bool read_data(json_reader *r, input *in) {
    tensor *t = &in->tensor;
    if (!check_form(in, r->err)) return json_abandon(r);
    void *room = job_alloc(in->job, json_data_room(r, t->type, tensor_count(t)), r->err);
    return room ? json_read_data(r, t, room) : json_abandon(r);
}

static bool read_name(json_reader *r, input *in) {
    bytes name;
    if (!json_read_string(r, "an input's 'name'", &name)) return false;
    if (!spec_require(&in->job->model->wire.inputs, "input", name, &in->index, r->err))
        return json_abandon(r);
    in->name = name;
    return true;
}

static void read_field(json_reader *r, input *in, field which) {
    if (which == NAME) {
        read_name(r, in);
    } else if (which == DATATYPE) {
        read_datatype(r, &in->tensor.type);
    } else if (which == SHAPE) {
        read_shape(r, &in->tensor.shape);
    } else if (which == PARAMETERS) {
        read_parameters(r, in);
    } else if (in->seen[NAME] && in->seen[DATATYPE] && in->seen[SHAPE]) {
        read_data(r, in);
    } else {
        in->at_data = *r;
        json_skim(r);
    }
}

static bool read_fields(json_reader *r, input *in, const bytes *binary) {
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
            json_fail_with(r, "%s has no '%s'", in->name.data ? "it" : "an input",
                           field_names[which]);
    /* As OpenVINO Model Server's clients send a photo. */
    if (!in->seen[DATA] && !in->is_binary && binary->size > 0) {
        in->is_binary = true;
        in->binary_size = (int64_t)binary->size;
    }
    if (in->seen[DATA] == in->is_binary)
        json_fail_with(r, "it needs either 'data' or the parameter 'binary_data_size'");
    return !r->failed && (!in->at_data.at || read_data(&in->at_data, in));
}

static bool check_binary(const tensor *t, error *err) {
    size_t count = tensor_count(t);
    if (t->type == TYPE_BYTES && !tensor_is_whole(t))
        return error_set(err, ERR_INVALID,
                         "its %zu bytes are not %zu string%s, each a 4-byte length and its bytes",
                         t->size, count, plural(count));
    if (!tensor_is_whole(t))
        return error_set(err, ERR_INVALID, "%s of shape %s takes %zu bytes, but it has %zu",
                         datatype_name(t->type), shape_text(&t->shape).text,
                         count * datatype_width(t->type), t->size);
    /* Anything else in a C++ bool is undefined behaviour. */
    for (size_t i = 0; t->type == TYPE_BOOL && i < count; i++)
        if (((const uint8_t *)t->data)[i] > 1)
            return error_set(err, ERR_INVALID, "a BOOL is the byte 0 or 1, and byte %zu is not", i);
    return true;
}

/* Uses the data where it lies, unless the tensor before it left it misaligned. */
static bool take_binary(input *in, bytes *binary, error *err) {
    tensor *t = &in->tensor;
    if (!binary->data)
        return error_set(err, ERR_INVALID, "binary data needs the header " SPLIT_HEADER);
    if ((uint64_t)in->binary_size > binary->size)
        return error_set(err, ERR_INVALID,
                         "'binary_data_size' is %" PRId64 ", but %zu bytes of the body are left",
                         in->binary_size, binary->size);
    t->data = binary->data;
    t->size = (size_t)in->binary_size;
    *binary = bytes_after(*binary, t->size);
    if (!check_form(in, err) || !check_binary(t, err)) return false;
    if ((uintptr_t)t->data % MAX(datatype_width(t->type), 1) == 0) return true;

    void *aligned = job_alloc(in->job, t->size, err);
    if (aligned) t->data = memcpy(aligned, t->data, t->size);
    return aligned;
}

static bool decode_string(const input *in, bytes text, char *to, size_t *size, error *err) {
    bytes file = text;
    if (!holds_files(in))
        return base64_decode(text, to, size) ||
               error_set(err, ERR_INVALID, "its content_type is base64, but its data is not");
    if (in->is_binary && !is_file_text(text))
        memcpy(to, text.data, text.size);
    else if (!file_text_decode(text, to, &file, err))
        return false;
    *size = file.size;
    return true;
}

static bool decode_strings(input *in, error *err) {
    tensor *t = &in->tensor;
    if (t->type != TYPE_BYTES || !(in->is_base64 || holds_files(in))) return true;
    char *start = job_alloc(in->job, t->size, err), *to = start;
    if (!start) return false;
    for (bytes rest = tensor_bytes(t), text; tensor_take_string(&rest, &text);) {
        size_t size;
        if (!decode_string(in, text, to + sizeof(uint32_t), &size, err)) return false;
        to = (char *)mempcpy(to, &(uint32_t){(uint32_t)size}, sizeof(uint32_t)) + size;
    }
    t->data = start;
    t->size = (size_t)(to - start);
    return true;
}

bool input_read(json_reader *r, bytes *binary, job *j) {
    input in = {.job = j};
    bool ok = read_fields(r, &in, binary) && (!in.is_binary || take_binary(&in, binary, r->err)) &&
              decode_strings(&in, r->err) && (add_to_job(&in) || json_fail(r, "it is given twice"));
    if (ok) return true;
    if (in.name.data) error_prepend(r->err, "input '%.*s'", BYTES_ARG(in.name));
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

/* The body is the one string, without its length. */
static bool take_raw_string(input *in, bytes *binary, error *err) {
    tensor *t = &in->tensor;
    t->size = sizeof(uint32_t) + binary->size;
    char *room = job_alloc(in->job, t->size, err);
    if (!(t->data = room)) return false;
    room = mempcpy(room, &(uint32_t){(uint32_t)binary->size}, sizeof(uint32_t));
    memcpy(room, binary->data, binary->size);
    binary->size = 0;
    return check_binary(t, err);
}

bool input_read_raw(bytes *binary, job *j, error *err) {
    input in = {.job = j, .binary_size = (int64_t)binary->size};
    if (!signature_sole_input(&j->model->signature, &in.index))
        return error_set(err, ERR_INVALID,
                         "a raw body (" SPLIT_HEADER ": 0) needs a model with "
                         "exactly one input");
    in.tensor = (tensor){.type = spec_of(&in)->type, .shape = spec_of(&in)->shape};
    bool ok = choose_raw_shape(j->model, &in.tensor, binary->size, err) &&
              (in.tensor.type == TYPE_BYTES ? take_raw_string : take_binary)(&in, binary, err);
    return ok ? add_to_job(&in) : error_within(err, "input '%s' as a raw body", spec_of(&in)->name);
}
