#include "server/protocol/input.h"

#include <inttypes.h>

#include "base/base64.h"
#include "server/protocol/file_text.h"

static const model_info *model_of(const input *in) {
    return in->inference->job->model;
}

bool input_set_name(input *in, bytes name, error *err) {
    if (!spec_require(&model_of(in)->wire.inputs, "input", name, &in->index, err)) return false;
    in->name = name;
    return true;
}

bool input_set_datatype(input *in, bytes name, error *err) {
    return datatype_find(name, &in->tensor.type) ||
           error_set(err, ERR_INVALID,
                     "'%.*s' is no datatype; they are BOOL, UINT8 to UINT64, INT8 to INT64, "
                     "FP16, BF16, FP32, FP64 and BYTES",
                     BYTES_ARG(name));
}

bool input_add_dimension(input *in, int64_t size, error *err) {
    shape *s = &in->tensor.shape;
    if (s->rank == MAX_RANK)
        return error_set(err, ERR_INVALID, "'shape' has over %d dimensions", MAX_RANK);
    if (size < 0)
        return error_set(err, ERR_INVALID,
                         "'shape' holds %" PRId64 "; give each dimension's real size", size);
    s->dims[s->rank++] = size;
    return true;
}

bool input_set_parameter(input *in, const parameter *p, error *err) {
    if (parameter_is(p, "content_type"))
        in->is_base64 = p->kind == PARAMETER_TEXT && bytes_are(p->text, "base64");
    return place_set_parameter(&in->place, p, err);
}

const tensor_spec *input_spec(const input *in) {
    return &model_of(in)->wire.inputs.items[in->index];
}

/* An image model's input may come as files, which are decoded later. */
static bool holds_files(const input *in) {
    const recipe *r = &model_of(in)->recipe;
    return in->tensor.type == TYPE_BYTES && r->takes_images && in->index == r->input;
}

bool input_check_form(const input *in, error *err) {
    const shape *s = &in->tensor.shape;
    if (!shape_count(s, &(size_t){0}))
        return error_set(err, ERR_INVALID, "shape %s is too large", shape_text(s).text);
    return holds_files(in) || model_accepts(model_of(in), input_spec(in), &in->tensor, err);
}

/* This reads no data, except that of strings. */
static bool check_size(const tensor *t, error *err) {
    size_t count = tensor_count(t);
    if (tensor_is_whole(t)) return true;
    if (t->type == TYPE_BYTES)
        return error_set(err, ERR_INVALID,
                         "its %zu bytes are not %zu string%s, each a 4-byte length and its bytes",
                         t->size, count, plural(count));
    return error_set(err, ERR_INVALID, "%s of shape %s takes %zu bytes, but it has %zu",
                     datatype_name(t->type), shape_text(&t->shape).text,
                     count * datatype_width(t->type), t->size);
}

bool input_check_data(const input *in, error *err) {
    const tensor *t = &in->tensor;
    size_t count = tensor_count(t);
    if (!check_size(t, err)) return false;
    /* Anything else in a C++ bool is undefined behaviour. */
    for (size_t i = 0; t->type == TYPE_BOOL && i < count; i++)
        if (((const uint8_t *)t->data)[i] > 1)
            return error_set(err, ERR_INVALID, "a BOOL is the byte 0 or 1, and byte %zu is not", i);
    return true;
}

static bool take_binary(input *in, bytes data, bool may_stay, error *err) {
    tensor *t = &in->tensor;
    t->data = data.data;
    t->size = data.size;
    if (!input_check_form(in, err) || !input_check_data(in, err)) return false;
    if (may_stay) return true;

    void *copy = job_alloc(in->inference->job, t->size, err);
    if (copy) t->data = memcpy(copy, t->data, t->size);
    return copy;
}

/* What came before it may have left it misaligned. */
bool input_lend_binary(input *in, bytes data, error *err) {
    size_t width = MAX(datatype_width(in->tensor.type), 1);
    return take_binary(in, data, (uintptr_t)data.data % width == 0, err);
}

bool input_copy_binary(input *in, bytes data, error *err) {
    return take_binary(in, data, false, err);
}

static bool decode_string(const input *in, bytes text, char *to, size_t *size, error *err) {
    bytes file = text;
    if (!holds_files(in))
        return base64_decode(text, to, size) ||
               error_set(err, ERR_INVALID, "its content_type is base64, but its data is not");
    if (!in->is_text && !is_file_text(text))
        memcpy(to, text.data, text.size);
    else if (!file_text_decode(text, to, &file, err))
        return false;
    *size = file.size;
    return true;
}

static bool decode_strings(input *in, error *err) {
    tensor *t = &in->tensor;
    if (t->type != TYPE_BYTES || !(in->is_base64 || holds_files(in))) return true;
    char *start = job_alloc(in->inference->job, t->size, err), *to = start;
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

bool input_add_to_job(input *in, error *err) {
    const tensor_spec *spec = input_spec(in);
    if (spec->reshaped && !holds_files(in))
        shape_convert(&in->tensor.shape, &spec->shape, &spec->inner);
    return job_add_input(in->inference->job, in->index, &in->tensor) ||
           error_set(err, ERR_INVALID, "it is given twice");
}

/* The job has it from now on, but empty, since the copy may be far more work than the message. */
static bool put_off(input *in, error *err) {
    tensor promised = {in->tensor.type, in->tensor.shape, .size = in->place.size};
    if (!place_check(&in->place, err) || !input_check_form(in, err) ||
        (promised.type != TYPE_BYTES && !check_size(&promised, err)) || !input_add_to_job(in, err))
        return false;
    in->name = bytes_of(input_spec(in)->name);
    buffer_append(&in->inference->shared_inputs, in, sizeof *in);
    return true;
}

bool input_finish(input *in, error *err) {
    if (input_is_shared(in)) return put_off(in, err);
    return decode_strings(in, err) && input_add_to_job(in, err);
}

bool input_finish_shared(input *in, error *err) {
    if (!input_check_data(in, err) || !decode_strings(in, err)) return false;
    job_set_input(in->inference->job, in->index, &in->tensor);
    return true;
}

bool input_blame(const input *in, error *err) {
    return in->name.data && error_within(err, "input '%.*s'", BYTES_ARG(in->name));
}
