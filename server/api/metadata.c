#include "server/api/handlers.h"
#include "server/inference/describe.h"
#include "server/protocol/reports.h"

void handle_server_metadata(call *c) {
    report_server(&c->reply.body, c->api->registry);
    call_reply_json(c);
}

void handle_model_metadata(call *c) {
    buffer_putc(&c->reply.body, '{');
    describe_metadata(&c->reply.body, c->api->registry, c->request.model);
    buffer_putc(&c->reply.body, '}');
    call_reply_json(c);
}

void handle_model_config(call *c) {
    buffer_putc(&c->reply.body, '{');
    describe_config(&c->reply.body, c->request.model);
    buffer_putc(&c->reply.body, '}');
    call_reply_json(c);
}

void handle_statistics(call *c) {
    error err;
    if (report_statistics(&c->reply.body, c->api->registry, buffer_view(&c->request.model_name),
                          bytes_of(c->request.model_version), &err))
        call_reply_json(c);
    else
        call_fail(c, &err);
}
