#include "base/json_read.h"
#include "base/json_write.h"
#include "server/api/handlers.h"
#include "server/models/describe.h"

void handle_server_metadata(call *c) {
    buffer_puts(&c->reply.body,
                "{\"name\":\"inferd\",\"version\":\"" INFERD_VERSION "\",\"extensions\":["
                "\"binary_tensor_data\",\"classification\",\"model_configuration\","
                "\"model_repository\",\"statistics\"]}");
    call_reply_json(c);
}

static void reply_described(call *c, void (*describe)(buffer *, const model *)) {
    buffer_putc(&c->reply.body, '{');
    describe(&c->reply.body, c->model);
    buffer_putc(&c->reply.body, '}');
    call_reply_json(c);
}

void handle_model_metadata(call *c) {
    reply_described(c, describe_metadata);
}

void handle_model_config(call *c) {
    reply_described(c, describe_config);
}

static bool read_index_request(buffer *text, bool *only_ready, error *err) {
    if (text->size == 0) return true;
    json_reader r = json_reader_start(text->data, text->size, err);
    bytes key;
    for (bool fresh = json_open_object(&r, "the request"); json_next_key(&r, &fresh, &key);)
        bytes_are(key, "ready") ? json_read_bool(&r, "'ready'", only_ready) : json_skip(&r);
    return json_reader_finish(&r);
}

static void put_index_entry(buffer *out, const model *m, const error *unready) {
    const char *state = !unready ? "READY" : m->state < MODEL_READY ? "LOADING" : "UNAVAILABLE";
    buffer_puts(out, "{\"name\":");
    json_put_string(out, bytes_of(m->name));
    buffer_printf(out, ",\"version\":\"%s\",\"state\":\"%s\"", m->version, state);
    if (unready && m->state >= MODEL_READY) {
        buffer_puts(out, ",\"reason\":");
        json_put_string(out, bytes_of((m->state == MODEL_FAILED ? &m->failure : unready)->text));
    }
    buffer_puts(out, "},");
}

void handle_index(call *c) {
    const fleet *f = c->api->fleet;
    bool only_ready = false;
    error err;
    if (!read_index_request(&c->body.text, &only_ready, &err)) {
        call_fail(c, &err);
        return;
    }
    buffer_putc(&c->reply.body, '[');
    for (size_t i = 0; i < f->model_count; i++) {
        bool ready = model_check_ready(f->models[i], &err);
        if (ready || !only_ready)
            put_index_entry(&c->reply.body, f->models[i], ready ? NULL : &err);
    }
    json_close(&c->reply.body, ']');
    call_reply_json(c);
}
