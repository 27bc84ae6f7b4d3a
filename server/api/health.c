/* Triton's health replies are empty, but KServe's client parses them. */
#include "base/json_write.h"
#include "server/api/handlers.h"

void handle_live(call *c) {
    buffer_puts(&c->reply.body, "{\"live\":true}");
    call_reply_json(c);
}

static bool check_ready(const call *c, error *err) {
    if (c->api->draining) return error_set(err, ERR_UNAVAILABLE, "the server is shutting down");
    if (registry_check_ready(c->api->registry, err)) return true;
    /* The cause names models. */
    if (!call_check_key(c, &(error){0}))
        error_format(err, ERR_UNAVAILABLE, "not ready; send an API key to learn why");
    return false;
}

void handle_ready(call *c) {
    error err;
    if (!check_ready(c, &err)) {
        call_fail(c, &err);
        return;
    }
    buffer_puts(&c->reply.body, "{\"live\":true,\"ready\":true}");
    call_reply_json(c);
}

void handle_ping(call *c) {
    error err;
    if (check_ready(c, &err))
        call_reply(c);
    else
        call_fail(c, &err);
}

void handle_model_ready(call *c) {
    buffer *out = &c->reply.body;
    error err;
    if (!registry_check_model(c->api->registry, buffer_view(&c->request.model_name),
                              bytes_of(c->request.model_version), &err)) {
        call_fail(c, &err);
        return;
    }
    buffer_puts(out, "{\"name\":");
    json_put_string(out, buffer_view(&c->request.model_name));
    buffer_puts(out, ",\"ready\":true}");
    call_reply_json(c);
}
