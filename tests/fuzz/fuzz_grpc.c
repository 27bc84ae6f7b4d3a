/* A ModelInferRequest: its compression, its framing, its parts and their contents. The input is
 *
 *     grpc-encoding
 *     a number          of zeros that follow the message, to make it large
 *     the message
 *
 * The model has an optional input of each type, in_FP32 and so on, and returns its inputs. What is
 * accepted is whole and aligned, and the reply holds the same tensors. */
#include <stdlib.h>

#include "fuzz.h"
#include "graph.h"
#include "inference.pb-c.h"
#include "lone_request.h"
#include "server/grpc/infer_read.h"
#include "server/grpc/infer_write.h"

static const options limits = {.max_body = 64 * KIB, .queue_bytes = GIB, .image_memory = GIB};

static const model_info *the_model(void) {
    static model m;
    if (m.info.options) return &m.info;
    buffer graph = {0};
    for (size_t is_output = 0; is_output < 2; is_output++)
        for (datatype type = 0; type < TYPE_COUNT; type++)
            buffer_printf(&graph, "%s in_%s %s\n", is_output ? "out" : "optional",
                          datatype_name(type), datatype_name(type));
    graph_read(buffer_view(&graph), &m.info.signature);
    buffer_free(&graph);
    m.info.options = &limits;
    REQUIRE(graph_learn(&m));
    return &m.info;
}

static rpc_message *receive(const message_terms *terms, bytes sent, error *err) {
    message_reader reader = {.terms = terms};
    rpc_message *m = NULL;
    bytes rest = sent;
    for (size_t step = 1; rest.size > 0; step *= 3) {
        bytes piece = {rest.data, MIN(step, rest.size)};
        rest = bytes_after(rest, piece.size);
        if (!message_read(&reader, &piece, &m, err)) break;
        REQUIRE(piece.size == 0 && !m == (rest.size > 0));
    }
    message_reader_clear(&reader);
    REQUIRE(!m || bytes_equal(message_content(m), bytes_after(sent, MESSAGE_PREFIX)));
    return m;
}

static void check_response(const inference *i, const Inference__ModelInferResponse *r) {
    const job *j = i->job;
    REQUIRE(r && r->n_outputs == j->output_count && r->n_raw_output_contents == j->output_count);
    for (size_t n = 0; n < j->output_count; n++) {
        if (inference_form(i, n)->classes > 0 || output_is_shared(i, n)) continue;
        const tensor *t = &j->outputs[n];
        ProtobufCBinaryData block = r->raw_output_contents[n];
        REQUIRE(bytes_equal((bytes){(char *)block.data, block.len}, tensor_bytes(t)));
        REQUIRE(r->outputs[n]->n_shape == t->shape.rank);
        for (size_t axis = 0; axis < t->shape.rank; axis++)
            REQUIRE(r->outputs[n]->shape[axis] == t->shape.dims[axis]);
    }
}

static void check_reply(inference *i) {
    job *j = i->job;
    j->outputs = xcalloc(j->output_count, sizeof *j->outputs);
    for (size_t n = 0; n < j->output_count; n++) {
        const tensor *given = job_find_input(j, j->wanted[n]);
        j->outputs[n] = given ? *given : (tensor){(datatype)j->wanted[n], {1, {0}}, "", 0};
    }
    i->borrows = i->id.size % 2;
    reply r = {0};
    REQUIRE(infer_response_write(i, true, &r, &(error){0}));
    REQUIRE(r.body.size <= infer_response_most_bytes(i));
    buffer sent = {0};
    while (sent.size < reply_size(&r)) {
        bytes piece = reply_piece_at(&r, sent.size);
        buffer_append(&sent, piece.data, piece.size);
    }
    REQUIRE(sent.size >= MESSAGE_PREFIX);
    Inference__ModelStreamInferResponse *read = inference__model_stream_infer_response__unpack(
        NULL, sent.size - MESSAGE_PREFIX, (uint8_t *)sent.data + MESSAGE_PREFIX);
    REQUIRE(read);
    check_response(i, read->infer_response);
    inference__model_stream_infer_response__free_unpacked(read, NULL);
    buffer_free(&sent);
    reply_free(&r);
}

static void check_request(inference *i) {
    /* Their data comes in a later step. */
    if (i->shared_inputs.size > 0) return;
    for (size_t n = 0; n < i->job->input_count; n++) {
        const tensor *t = &i->job->inputs[n].tensor;
        REQUIRE(tensor_is_whole(t) && (uintptr_t)t->data % MAX(datatype_width(t->type), 1) == 0);
        REQUIRE(t->type == i->job->inputs[n].index);
    }
    check_reply(i);
}

static buffer take_message(bytes input, bool is_compressed) {
    char *number = copy_text(take_line(&input));
    size_t zeros = MIN(strtoul(number, NULL, 10), limits.max_body);
    free(number);
    buffer sent = {0};
    wire_open_message(&sent);
    buffer_append(&sent, input.data, input.size);
    memset(buffer_reserve(&sent, zeros), 0, zeros);
    sent.size += zeros;
    wire_close_message(&sent, sent.size);
    sent.data[0] = (char)is_compressed;
    return sent;
}

void fuzz_one(bytes input) {
    request r;
    request_core *core = begin_lone_request(&r, &limits);
    share arriving;
    share_init(&arriving, &core->lanes.bytes);
    /* The arena that stands in takes any. */
    message_terms terms = {limits.max_body, "--max-body", &arriving, &core->uploads,
                           (shared_arena *)&arriving};
    bytes name = take_line(&input);
    body_encoding how = name.size == 0            ? ENCODING_NONE
                        : bytes_are(name, "gzip") ? ENCODING_GZIP
                                                  : ENCODING_DEFLATE;
    buffer sent = take_message(input, how != ENCODING_NONE);

    job j;
    job_init(&j, the_model(), NULL, &(job_events){0});
    inference i = {.job = &j};
    envelope e;
    error err = {0};
    rpc_message *m = receive(&terms, buffer_view(&sent), &err);
    if (m && (!m->is_compressed || message_inflate(m, how, &err)) && envelope_read(m, &e, &err) &&
        message_charge_to(m, &r, &err) && infer_request_read(&r, m, &e, &i, &err)) {
        REQUIRE(request_charged(&r) == message_content(m).size);
        check_request(&i);
    } else {
        REQUIRE(is_explained(&err));
    }
    inference_free(&i);
    job_free(&j);
    message_free(m);
    request_fail(&r, &job_cancelled);
    REQUIRE(budget_used(&core->lanes.bytes) == 0 && list_empty(&core->uploads));
    buffer_free(&sent);
}
