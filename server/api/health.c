/* Triton's health replies are empty, but KServe's client parses them. */
#include "base/json_write.h"
#include "server/api/handlers.h"

void handle_live(call *c) {
    buffer_puts(&c->reply.body, "{\"live\":true}");
    call_reply_json(c);
}

void handle_ready(call *c) {
    error err = {ERR_UNAVAILABLE, "the server is shutting down"};
    if (c->api->draining || !fleet_check_ready(c->api->fleet, &err)) {
        /* The cause names models. */
        if (!c->api->draining && !gate_trusts(&c->api->gate, c->exchange))
            error_format(&err, ERR_UNAVAILABLE, "not ready; send an API key to learn why");
        call_fail(c, &err);
        return;
    }
    buffer_puts(&c->reply.body, "{\"live\":true,\"ready\":true}");
    call_reply_json(c);
}

/* One that is loaded on demand is as good as ready. */
static bool check_model(const call *c, error *err) {
    const fleet *f = c->api->fleet;
    const shelf *s = fleet_find_shelf(f, buffer_view(&c->model_name), err);
    if (s && !s->wanted && f->options->control == CONTROL_ON_DEMAND) return true;
    const model *m = fleet_find(f, buffer_view(&c->model_name), bytes_of(c->model_version), err);
    return m && model_check_ready(m, err);
}

void handle_model_ready(call *c) {
    buffer *out = &c->reply.body;
    error err;
    if (!check_model(c, &err)) {
        call_fail(c, &err);
        return;
    }
    buffer_puts(out, "{\"name\":");
    json_put_string(out, buffer_view(&c->model_name));
    buffer_puts(out, ",\"ready\":true}");
    call_reply_json(c);
}
