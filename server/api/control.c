/* The routes of the repository: its index, loading and unloading. */
#include "server/protocol/control.h"

#include "server/api/handlers.h"
#include "server/api/json_parameters.h"
#include "server/protocol/reports.h"

static bool read_index_request(buffer *text, bool *only_ready, error *err) {
    if (text->size == 0) return true;
    json_reader r = json_reader_start(text->data, text->size, err);
    bytes key;
    for (bool fresh = json_open_object(&r, "the request"); json_next_key(&r, &fresh, &key);)
        bytes_are(key, "ready") ? json_read_bool(&r, "'ready'", only_ready) : json_skip(&r);
    return json_reader_finish(&r);
}

static void send_index(request *r) {
    call *c = call_of(r);
    bool only_ready = false;
    error err;
    if (!read_index_request(&c->body.text, &only_ready, &err)) {
        call_fail(c, &err);
        return;
    }
    report_index(&c->reply.body, c->api->registry, only_ready);
    call_reply_json(c);
}

void handle_index(call *c) {
    control_await_index(&c->request, send_index);
}

/* A body that is not JSON asks for nothing, unless it looks as if it meant to. */
static bool read_order(buffer *text, control_order *order, error *err) {
    bool must_be_read = strstr(text->data, "\"config\"") || strstr(text->data, "\"file:");
    json_reader r = json_reader_start(text->data, text->size, err);
    bytes key;
    for (bool fresh = json_open_object(&r, "the request"); json_next_key(&r, &fresh, &key);) {
        if (!bytes_are(key, "parameters")) {
            json_skip(&r);
            continue;
        }
        parameter p;
        for (bool first = json_open_object(&r, "'parameters'");
             json_next_parameter(&r, &first, &p);)
            if (!control_set_parameter(order, &p, err)) return false;
    }
    return json_reader_finish(&r) || !must_be_read;
}

static void reply_done(request *r) {
    call_reply(call_of(r));
}

static void obey(call *c, void (*act)(request *, const control_order *, request_step *)) {
    control_order order = {0};
    error err;
    if (control_check_mode(c->api->registry->options, &err) &&
        read_order(&c->body.text, &order, &err))
        act(&c->request, &order, reply_done);
    else
        call_fail(c, &err);
}

void handle_load(call *c) {
    obey(c, control_load);
}

void handle_unload(call *c) {
    obey(c, control_unload);
}
