/* POST .../infer, step by step from the bottom up. */
#include "server/api/handlers.h"
#include "server/api/inference.h"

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
    return inference_write(t->state, &t->job, &call_of(t)->reply, err);
}

static void after_run(task *t) {
    body_free(&call_of(t)->body);
    task_do(t, inference_writing_cost(t->state, &t->job), write_response, after_writing);
}

static void after_reading(task *t) {
    call *c = call_of(t);
    error err;
    /* The tensors may be larger than their text was. */
    buffer_free(&c->body.text);
    if (body_claim(&c->body, t->job.bytes - MIN(t->job.bytes, c->body.binary.size), &err))
        task_run(t, after_run);
    else
        call_fail(c, &err);
}

static bool read_request(task *t, error *err) {
    return inference_read(t->state, &call_of(t)->body, &t->job, err);
}

static void free_state(void *state) {
    inference_free(state);
}

void handle_infer(call *c) {
    /* Binary data is at most scanned or copied, which is far quicker than parsing. */
    size_t cost = c->body.text.size + c->body.binary.size / 64;
    task_add_state(&c->task, sizeof(inference), free_state);
    task_do(&c->task, cost, read_request, after_reading);
}
