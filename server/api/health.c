/* Triton's health replies are empty, but KServe's client parses them. */
#include "base/json_write.h"
#include "server/api/handlers.h"

void handle_live(call *c) {
    buffer_puts(&c->reply.body, "{\"live\":true}");
    call_reply_json(c);
}

void handle_ready(call *c) {
    error err = {ERR_UNAVAILABLE, "the server is shutting down"};
    if (c->api->draining || !registry_check_ready(c->api->registry, &err)) {
        /* The cause names models. */
        if (!c->api->draining && !call_check_key(c, &(error){0}))
            error_format(&err, ERR_UNAVAILABLE, "not ready; send an API key to learn why");
        call_fail(c, &err);
        return;
    }
    buffer_puts(&c->reply.body, "{\"live\":true,\"ready\":true}");
    call_reply_json(c);
}

/* One that is loaded on demand is as good as ready. */
static bool check_model(const call *c, error *err) {
    const registry *reg = c->api->registry;
    const version_set *s = registry_find_versions(reg, buffer_view(&c->request.model_name), err);
    if (s && !s->wanted && reg->options->control == CONTROL_ON_DEMAND) return true;
    const model *m = registry_find(reg, buffer_view(&c->request.model_name),
                                   bytes_of(c->request.model_version), err);
    return m && deployment_check_ready(&m->deployment, err);
}

void handle_model_ready(call *c) {
    buffer *out = &c->reply.body;
    error err;
    if (!check_model(c, &err)) {
        call_fail(c, &err);
        return;
    }
    buffer_puts(out, "{\"name\":");
    json_put_string(out, buffer_view(&c->request.model_name));
    buffer_puts(out, ",\"ready\":true}");
    call_reply_json(c);
}
