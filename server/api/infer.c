/* POST .../infer, step by step from the bottom up. */
#include "server/api/handlers.h"

static void return_outcome(void *lender) {
    outcome_release(lender);
}

static void after_writing(task *t) {
    call *c = call_of(t);
    if (c->reply.loans.size > 0) {
        c->reply.lender = outcome_retain(t->job.outcome);
        c->reply.release = return_outcome;
    }
    call_reply(c);
}

static bool write_response(task *t, error *err) {
    return inference_write(&call_of(t)->inference, &t->job, &call_of(t)->reply, err);
}

static void after_run(task *t) {
    body_free(&call_of(t)->body);
    task_do(t, inference_writing_cost(&call_of(t)->inference, &t->job), write_response,
            after_writing);
}

static void submit(task *t) {
    call *c = call_of(t);
    error err;
    /* The tensors may be larger than their text was. */
    buffer_free(&c->body.text);
    if (body_claim(&c->body, t->job.bytes - MIN(t->job.bytes, c->body.binary.size), &err))
        task_run(t, after_run);
    else
        call_fail(c, &err);
}

static void after_reading(task *t) {
    if (photo_is_encoded(&t->job))
        photo_decode_input(t, &call_of(t)->api->pixels, submit);
    else
        submit(t);
}

static bool read_request(task *t, error *err) {
    return inference_read(&call_of(t)->inference, &call_of(t)->body, &t->job, err);
}

void handle_infer(call *c) {
    /* Binary data is at most scanned or copied, which is far quicker than parsing. */
    size_t cost = c->body.text.size + c->body.binary.size / 64;
    task_do(&c->task, cost, read_request, after_reading);
}
