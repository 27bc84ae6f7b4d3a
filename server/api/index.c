/* Triton's repository index: every model's state. */
#include "base/json_read.h"
#include "base/json_write.h"
#include "server/api/handlers.h"

static bool read_index_request(buffer *text, bool *only_ready, error *err) {
    if (text->size == 0) return true;
    json_reader r = json_reader_start(text->data, text->size, err);
    bytes key;
    for (bool fresh = json_open_object(&r, "the request"); json_next_key(&r, &fresh, &key);)
        bytes_are(key, "ready") ? json_read_bool(&r, "'ready'", only_ready) : json_skip(&r);
    return json_reader_finish(&r);
}

static void open_entry(buffer *out, const version_set *s) {
    buffer_puts(out, "{\"name\":");
    json_put_string(out, bytes_of(s->name));
}

static void put_version(buffer *out, const version_set *s, const model_version *v,
                        bool only_ready) {
    const model *m = version_shown(v);
    error why = {0};
    bool ready = m->serving && model_check_ready(m, &why),
         loading = !m->serving && m->deployment.state != MODEL_FAILED;
    if (only_ready && !ready) return;
    if (m->deployment.state == MODEL_FAILED) why = m->deployment.failure;
    if (ready && version_failure(v))
        error_format(&why, ERR_INVALID,
                     "its earlier files are served, because the new ones failed to load: %s",
                     version_failure(v)->text);

    open_entry(out, s);
    buffer_printf(out, ",\"version\":\"%s\",\"state\":\"%s\"", m->info.version,
                  ready     ? "READY"
                  : loading ? "LOADING"
                            : "UNAVAILABLE");
    if (why.kind != ERR_NONE) {
        buffer_puts(out, ",\"reason\":");
        json_put_string(out, bytes_of(why.text));
    }
    buffer_puts(out, "},");
}

static void put_version_set(buffer *out, const version_set *s, bool only_ready) {
    bool has_models = false;
    for (size_t i = s->count; i-- > 0;) {
        if (!version_shown(&s->versions[i])) continue;
        has_models = true;
        put_version(out, s, &s->versions[i], only_ready);
    }
    if (only_ready || has_models) return;
    open_entry(out, s);
    buffer_puts(out, s->wanted ? ",\"state\":\"LOADING\"},"
                               : ",\"state\":\"UNAVAILABLE\",\"reason\":\"unloaded\"},");
}

static void send_index(request *r) {
    call *c = call_of(r);
    const registry *reg = c->api->registry;
    bool only_ready = false;
    error err;
    if (reg->watcher.ended < c->awaited_scan) {
        request_wait(r, &c->api->registry->waiters, send_index);
    } else if (read_index_request(&c->body.text, &only_ready, &err)) {
        buffer_putc(&c->reply.body, '[');
        for (size_t i = 0; i < reg->set_count; i++)
            put_version_set(&c->reply.body, reg->sets[i], only_ready);
        json_close(&c->reply.body, ']');
        call_reply_json(c);
    } else {
        call_fail(c, &err);
    }
}

void handle_index(call *c) {
    registry *reg = c->api->registry;
    if (reg->options->control == CONTROL_EXPLICIT)
        c->awaited_scan = watcher_scan_now(&reg->watcher);
    send_index(&c->request);
}
