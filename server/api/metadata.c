#include "server/api/handlers.h"
#include "server/inference/describe.h"

void handle_server_metadata(call *c) {
    buffer_puts(&c->reply.body,
                "{\"name\":\"inferd\",\"version\":\"" INFERD_VERSION "\",\"extensions\":["
                "\"binary_tensor_data\",\"classification\",\"model_configuration\","
                "\"model_repository\",\"schedule_policy\",\"statistics\"]}");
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
