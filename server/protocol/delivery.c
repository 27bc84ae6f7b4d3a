#include "server/protocol/delivery.h"

static void on_read(void *lender) {
    request_release(lender);
}

void deliver_reply(request *r, reply *out, request_step *send) {
    error err;
    if (!r->job && !request_charge(r, out->body.size, &err)) {
        request_fail(r, &err);
        return;
    }

    /* A large reply is charged until it has been read, and may borrow from the outputs. */
    bool lingers = out->body.size > CHARGE_FREE || out->loans.size > 0;
    size_t held = out->body.size + (r->job ? job_output_bytes(r->job) : 0);
    if (lingers) {
        out->release = on_read;
        out->lender = r;
    }
    request_succeed(r, lingers ? held : 0);
    send(r);
    if (!lingers) request_release(r);
}
