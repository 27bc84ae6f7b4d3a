#include "server/grpc/infer_write.h"

#include <stdlib.h>

#include "base/text.h"
#include "server/grpc/wire.h"
#include "server/protocol/output.h"

/* The fields of ModelStreamInferResponse, ModelInferResponse and InferTensor. */
enum { ERROR_MESSAGE = 1, INFER_RESPONSE };
enum { MODEL_NAME = 1, MODEL_VERSION, ID, PARAMETERS, OUTPUTS, RAW_OUTPUT_CONTENTS };
enum { TENSOR_NAME = 1, TENSOR_DATATYPE, TENSOR_SHAPE };

/* U+FFFD, for each byte that is not UTF-8. */
enum { LONGEST_MENDING = 3 };

/* A client cannot parse a reply with a `string` that is not UTF-8, and a file's name may be none.
 */
static void put_text(buffer *out, uint32_t number, const char *text) {
    size_t start = out->size;
    utf8_put_mended(out, bytes_of(text));
    wire_wrap(out, start, number, 0);
}

static size_t size_as_it_is(const inference *i, size_t n) {
    return output_is_shared(i, n) || inference_form(i, n)->classes > 0 ? 0
                                                                       : i->job->outputs[n].size;
}

size_t infer_response_most_bytes(const inference *i) {
    enum { ENVELOPE = 256 };
    const job *j = i->job;
    size_t most = ENVELOPE + LONGEST_MENDING * strlen(j->model->name) + i->id.size;
    for (size_t n = 0; n < j->output_count; n++) {
        size_t size = size_as_it_is(i, n);
        most += ENVELOPE + LONGEST_MENDING * strlen(inference_output_name(i, n));
        most += i->borrows && size >= WORTH_LENDING ? 0 : size;
        most += 2 * output_most_made(i, n); /* once as strings, and once in the reply */
    }
    return most;
}

size_t infer_response_cost(const inference *i) {
    enum { RANKED_PER_BYTE = 3, COPIED_PER_BYTE = 16 };
    size_t cost = 0;
    for (size_t n = 0; n < i->job->output_count; n++)
        if (inference_form(i, n)->classes > 0)
            cost += i->job->outputs[n].size * RANKED_PER_BYTE;
        else if (!i->borrows)
            cost += size_as_it_is(i, n) / COPIED_PER_BYTE;
    return cost;
}

/* Triton's clients ask whether more replies to the request will follow. */
static void put_final_mark(buffer *out) {
    static const char true_parameter[] = {1 << 3 | WIRE_VARINT, true};
    size_t start = out->size;
    wire_put_bytes(out, 1, bytes_of("triton_final_response"));
    wire_put_bytes(out, 2, (bytes){true_parameter, sizeof true_parameter});
    wire_wrap(out, start, PARAMETERS, 0);
}

static void put_output(buffer *out, const char *name, const tensor *t) {
    size_t start = out->size;
    put_text(out, TENSOR_NAME, name);
    wire_put_bytes(out, TENSOR_DATATYPE, bytes_of(datatype_name(t->type)));
    size_t dims = out->size;
    for (size_t axis = 0; axis < t->shape.rank; axis++)
        wire_put_varint(out, (uint64_t)t->shape.dims[axis]);
    wire_wrap(out, dims, TENSOR_SHAPE, 0);
    wire_wrap(out, start, OUTPUTS, 0);
}

typedef struct raw_block {
    bytes data;
    buffer storage;
} raw_block;

/* Clients pair block n with output n, so one in shared memory has an empty block. */
static bool describe_outputs(buffer *out, const inference *i, raw_block *blocks, error *err) {
    for (size_t n = 0; n < i->job->output_count; n++) {
        tensor t;
        if (!output_make(i, n, &blocks[n].storage, &t, err)) return false;
        put_output(out, inference_output_name(i, n), &t);
        if (!output_is_shared(i, n)) blocks[n].data = tensor_bytes(&t);
    }
    return true;
}

static bool append_blocks(const inference *i, const raw_block *blocks, bool for_stream, reply *out,
                          error *err) {
    size_t count = i->job->output_count, to_come = 0;
    for (size_t n = 0; n < count; n++)
        to_come += wire_field_size(RAW_OUTPUT_CONTENTS, blocks[n].data.size);
    if (for_stream) wire_wrap(&out->body, MESSAGE_PREFIX, INFER_RESPONSE, to_come);
    if (out->body.size + to_come > INT32_MAX)
        return error_set(
            err, ERR_TOO_LARGE,
            "the outputs take %zu bytes, and a gRPC message holds under 2 GiB; ask for "
            "fewer, or use REST",
            to_come);
    wire_close_message(&out->body, out->body.size + to_come);

    for (size_t n = 0; n < count; n++) {
        wire_put_head(&out->body, RAW_OUTPUT_CONTENTS, blocks[n].data.size);
        if (i->borrows && !blocks[n].storage.data)
            reply_lend(out, blocks[n].data);
        else
            buffer_append(&out->body, blocks[n].data.data, blocks[n].data.size);
    }
    return true;
}

bool infer_response_write(const inference *i, bool for_stream, reply *out, error *err) {
    const job *j = i->job;
    buffer *body = &out->body;
    if (!buffer_try_reserve(body, infer_response_most_bytes(i), err)) return false;
    wire_open_message(body);
    put_text(body, MODEL_NAME, j->model->name);
    put_text(body, MODEL_VERSION, j->model->version);
    if (i->id.size > 0) wire_put_bytes(body, ID, buffer_view(&i->id));
    if (for_stream) put_final_mark(body);

    raw_block *blocks = xcalloc(j->output_count, sizeof *blocks);
    bool ok =
        describe_outputs(body, i, blocks, err) && append_blocks(i, blocks, for_stream, out, err);
    for (size_t n = 0; n < j->output_count; n++)
        buffer_free(&blocks[n].storage);
    free(blocks);
    return ok;
}

void infer_failure_write(bytes id, const error *failure, reply *out) {
    buffer *body = &out->body;
    wire_open_message(body);
    put_text(body, ERROR_MESSAGE, failure->text);
    size_t start = body->size;
    wire_put_bytes(body, ID, id);
    put_final_mark(body);
    wire_wrap(body, start, INFER_RESPONSE, 0);
    wire_close_message(body, body->size);
}
