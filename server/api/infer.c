/* POST .../infer, step by step from the bottom up. */
#include "server/api/handlers.h"
#include "server/api/infer_message.h"
#include "server/inference/parts.h"
#include "server/tasks/vision/photo.h"

static void clear_message(void *state) {
    inference_free(state);
}

static inference *message_of(const request *r) {
    return request_attachment(r, clear_message);
}

static void after_writing(request *r) {
    call *c = call_of(r);
    if (c->reply.loans.size == 0) job_free_outputs(r->job);
    call_reply(c);
}

static bool write_response(request *r, error *err) {
    return inference_write(message_of(r), r->job, &call_of(r)->reply, err);
}

static void with_room(request *r) {
    request_do(r, inference_writing_cost(message_of(r), r->job), write_response, after_writing);
}

static void after_run(request *r) {
    message_of(r)->borrows = job_may_lend_outputs(r->job);
    size_t size = job_output_bytes(r->job) + inference_most_bytes(message_of(r), r->job);
    body_free(&call_of(r)->body);
    request_await_room(r, size, with_room);
}

static void run(request *r) {
    request_run(r, after_run);
}

static void after_reading(request *r) {
    if (photo_is_encoded(r->job))
        photo_decode_input(r, run);
    else
        run(r);
}

static bool read_request(request *r, error *err) {
    body *b = &call_of(r)->body;
    bool ok = inference_read(message_of(r), b, r->job, err);
    body_drop_text(b);
    return ok;
}

void handle_infer(call *c) {
    error err;
    if (!model_takes_tensors(c->request.job->model, &err)) {
        call_fail(c, &err);
        return;
    }
    request_attach(&c->request, sizeof(inference), clear_message);
    /* Binary data is at most scanned or copied, which is far quicker than parsing. */
    size_t cost = c->body.text.size + c->body.binary.size / 64;
    request_do(&c->request, cost, read_request, after_reading);
}
