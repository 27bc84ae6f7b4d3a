/* POST .../infer: REST's part in the steps of server/protocol/infer.c. */
#include "server/protocol/infer.h"

#include "server/api/handlers.h"
#include "server/api/infer_message.h"

static bool read_request(request *r, error *err) {
    body *b = &call_of(r)->body;
    bool ok = inference_read(inference_of(r), b, err);
    body_drop_text(b);
    return ok;
}

static void drop_body(request *r) {
    body_free(&call_of(r)->body);
}

static bool write_response(request *r, error *err) {
    return inference_write(inference_of(r), &call_of(r)->reply, err);
}

static void send_response(request *r) {
    call *c = call_of(r);
    if (c->reply.loans.size == 0) job_free_outputs(r->job);
    call_reply(c);
}

void handle_infer(call *c) {
    static const infer_transport rest = {read_request,         drop_body,
                                         inference_most_bytes, inference_writing_cost,
                                         write_response,       send_response};
    /* Binary data is at most scanned or copied, which is far quicker than parsing. */
    infer_start(&c->request, &rest, c->body.text.size + c->body.binary.size / 64);
}
