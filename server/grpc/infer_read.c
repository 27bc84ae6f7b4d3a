#include "server/grpc/infer_read.h"

#include "base/text.h"
#include "inference.pb-c.h"
#include "server/grpc/typed_contents.h"
#include "server/grpc/unpack.h"

enum { MODEL_NAME = 1, MODEL_VERSION, ID, PARAMETERS, INPUTS, OUTPUTS };

/* The second is repeated in a reply that reports a failure, for which nothing is charged. */
enum { MOST_FIELDS = 16384, LONGEST_ID = 8 * KIB };

static bool check_id(bytes id, error *err) {
    if (id.size > LONGEST_ID)
        return error_set(err, ERR_TOO_LARGE, "'id' is over the limit of %d bytes", LONGEST_ID);
    return utf8_valid(id) || error_set(err, ERR_INVALID, "'id' must be UTF-8");
}

bool envelope_read(const rpc_message *m, envelope *out, error *err) {
    *out = (envelope){bytes_of(""), bytes_of(""), bytes_of(""), 0, 0};
    size_t count = 0;
    for (bytes rest = message_content(m); rest.size > 0;) {
        wire_field f;
        if (!wire_take_field(&rest, &f) ||
            (f.number <= RAW_INPUT_CONTENTS && f.type != WIRE_DELIMITED))
            return fail_malformed(&inference__model_infer_request__descriptor, err);
        if (++count > MOST_FIELDS)
            return error_set(err, ERR_TOO_LARGE,
                             "the message is over the limit of %d tensors and parameters",
                             MOST_FIELDS);
        if (f.number == MODEL_NAME) out->model_name = f.content;
        if (f.number == MODEL_VERSION) out->model_version = f.content;
        if (f.number == ID) out->id = f.content;
        if (f.number != RAW_INPUT_CONTENTS) continue;
        out->raw_count++;
        out->raw_bytes += f.content.size;
    }
    return check_id(out->id, err);
}

/* Raw data is at most scanned or copied, which is far quicker than unpacking. */
size_t infer_request_cost(const rpc_message *m, const envelope *e) {
    return message_content(m).size - e->raw_bytes + e->raw_bytes / 64;
}

typedef struct reading {
    inference *inference;
    bool may_lend;
    size_t raw_count, raw_used;
    bytes unsearched; /* the part of the message in which the next raw block lies */
} reading;

static parameter parameter_of(const char *key, const Inference__InferParameter *value) {
    parameter p = {.name = unpacked_text(key), .text = bytes_of("empty")};
    switch (value ? value->parameter_choice_case : 0) {
        case INFERENCE__INFER_PARAMETER__PARAMETER_CHOICE_BOOL_PARAM:
            p.kind = PARAMETER_BOOL;
            p.is_true = value->bool_param;
            break;
        case INFERENCE__INFER_PARAMETER__PARAMETER_CHOICE_INT64_PARAM:
            parameter_set_signed(&p, value->int64_param);
            break;
        case INFERENCE__INFER_PARAMETER__PARAMETER_CHOICE_UINT64_PARAM:
            p.kind = PARAMETER_INTEGER;
            p.magnitude = value->uint64_param;
            break;
        case INFERENCE__INFER_PARAMETER__PARAMETER_CHOICE_STRING_PARAM:
            p.kind = PARAMETER_TEXT;
            p.text = unpacked_text(value->string_param);
            break;
        case INFERENCE__INFER_PARAMETER__PARAMETER_CHOICE_DOUBLE_PARAM:
            p.text = bytes_of("a double");
            break;
        default: break;
    }
    return p;
}

static bool read_parameter(reading *r, const void *part, error *err) {
    const Inference__ModelInferRequest__ParametersEntry *entry = part;
    parameter p = parameter_of(entry->key, entry->value);
    return inference_set_parameter(r->inference, &p, err);
}

static bool describe_input(input *in, const Inference__InferTensor *t, error *err) {
    if (!input_set_name(in, unpacked_text(t->name), err) ||
        !input_set_datatype(in, unpacked_text(t->datatype), err))
        return false;
    for (size_t n = 0; n < t->n_shape; n++)
        if (!input_add_dimension(in, t->shape[n], err)) return false;
    for (size_t n = 0; n < t->n_parameters; n++) {
        parameter p = parameter_of(t->parameters[n]->key, t->parameters[n]->value);
        if (!input_set_parameter(in, &p, err)) return false;
    }
    return true;
}

static bool take_raw(reading *r, input *in, error *err) {
    for (wire_field f; wire_take_field(&r->unsearched, &f);) {
        if (f.number != RAW_INPUT_CONTENTS) continue;
        r->raw_used++;
        return (r->may_lend ? input_lend_binary : input_copy_binary)(in, f.content, err);
    }
    return error_set(err, ERR_INVALID, "'raw_input_contents' has %zu block%s, and none for it",
                     r->raw_count, plural(r->raw_count));
}

static bool give_data(reading *r, input *in, const Inference__InferTensorContents *typed,
                      error *err) {
    if (!input_is_shared(in) && r->raw_count == 0) return typed_contents_read(in, typed, err);
    if (!typed_contents_are_empty(typed))
        return error_set(err, ERR_INVALID, "it cannot have 'contents', since %s",
                         input_is_shared(in) ? "it has the parameter 'shared_memory_region'"
                                             : "the request has 'raw_input_contents'");
    return input_is_shared(in) || take_raw(r, in, err);
}

static bool read_input(reading *r, const void *part, error *err) {
    const Inference__InferTensor *t = part;
    input in = {.inference = r->inference};
    return (describe_input(&in, t, err) && give_data(r, &in, t->contents, err) &&
            input_finish(&in, err)) ||
           input_blame(&in, err);
}

static bool read_output(reading *r, const void *part, error *err) {
    const Inference__InferRequestedOutput *o = part;
    output_form form = {0};
    for (size_t n = 0; n < o->n_parameters; n++) {
        parameter p = parameter_of(o->parameters[n]->key, o->parameters[n]->value);
        if (!output_set_parameter(&form, &p, err)) return false;
    }
    return inference_want_output(r->inference, unpacked_text(o->name), &form, err);
}

static const struct {
    const ProtobufCMessageDescriptor *type;
    bool (*read)(reading *r, const void *part, error *err);
} parts[] = {
    [PARAMETERS] = {&inference__model_infer_request__parameters_entry__descriptor, read_parameter},
    [INPUTS] = {&inference__infer_tensor__descriptor, read_input},
    [OUTPUTS] = {&inference__infer_requested_output__descriptor, read_output},
};

bool infer_request_read(request *r, const rpc_message *m, const envelope *e, inference *i,
                        error *err) {
    reading state = {i, message_is_in_arena(m), e->raw_count, 0, message_content(m)};
    buffer_append(&i->id, e->id.data, e->id.size);
    wire_field f;
    for (bytes rest = message_content(m); wire_take_field(&rest, &f);) {
        if (f.number >= COUNT_OF(parts) || !parts[f.number].type) continue;
        unpacked part;
        bool ok = unpack(r, parts[f.number].type, f.content, &part, err) &&
                  parts[f.number].read(&state, part.message, err);
        request_refund(r, unpacked_free(&part));
        if (!ok) return false;
    }
    if (state.raw_used < e->raw_count)
        return error_set(err, ERR_INVALID,
                         "'raw_input_contents' has %zu block%s, but the inputs take %zu",
                         e->raw_count, plural(e->raw_count), state.raw_used);
    return inference_finish(i, err);
}
