/* Step by step from the bottom up. */
#include "server/protocol/infer.h"

#include "server/inference/parts.h"
#include "server/inference/sequence.h"
#include "server/protocol/shared_tensors.h"
#include "server/tasks/vision/photo.h"

typedef struct infer_state {
    const infer_transport *transport;
    inference inference;
} infer_state;

static void clear_state(void *state) {
    inference_free(&((infer_state *)state)->inference);
}

static infer_state *state_of(const request *r) {
    return request_attachment(r, clear_state);
}

inference *inference_of(const request *r) {
    return &state_of(r)->inference;
}

static void write_reply(request *r) {
    const infer_state *s = state_of(r);
    request_do(r, s->transport->writing_cost(&s->inference), s->transport->write,
               s->transport->send);
}

static void with_room(request *r) {
    shared_tensors_store(r, write_reply);
}

static void after_run(request *r) {
    infer_state *s = state_of(r);
    s->inference.borrows = job_may_lend_outputs(r->job);
    size_t size = job_output_bytes(r->job) + s->transport->most_bytes(&s->inference);
    s->transport->drop_message(r);
    request_await_room(r, size, with_room);
}

static void run(request *r) {
    request_run(r, after_run);
}

static void with_inputs(request *r) {
    if (photo_is_encoded(r->job))
        photo_decode_input(r, run);
    else
        run(r);
}

static void after_reading(request *r) {
    shared_tensors_fetch(r, inference_of(r), with_inputs);
}

void infer_start(request *r, const infer_transport *transport, size_t reading_cost) {
    error err;
    if (!model_takes_tensors(r->job->model, &err)) {
        request_fail(r, &err);
        return;
    }
    infer_state *s = request_attach(r, sizeof *s, clear_state);
    s->transport = transport;
    s->inference.job = r->job;
    s->inference.sequence = sequence_marks_of(r);
    request_do(r, reading_cost, transport->read, after_reading);
}
