#include "server/api/text_call.h"

#include <stdlib.h>

#include "server/inference/resolve.h"
#include "server/tasks/text/text_choice.h"
#include "server/tasks/text/texts.h"

enum { MOST_PARAMETERS = 64 };

static void clear_call(void *state) {
    text_call *t = state;
    buffer_free(&t->items);
    pairs_free(&t->query);
    ignored_free(&t->ignored);
    free(t->prompt_name);
    free(t->own);
    *t = (text_call){0};
}

static text_call *text_call_of(const request *r) {
    return request_attachment(r, clear_call);
}

bool text_call_add(text_call *t, json_reader *json, text_item item) {
    if (text_call_count(t) == MOST_TEXTS) {
        error_format(json->err, ERR_TOO_LARGE, "a request may hold up to %d texts", MOST_TEXTS);
        return json_abandon(json);
    }
    if (t->items.size == t->items.capacity) {
        size_t more = MAX(t->items.size, sizeof item);
        if (!request_charge(&t->call->request, more, json->err) ||
            !buffer_try_reserve(&t->items, more, json->err))
            return json_abandon(json);
    }
    buffer_append(&t->items, &item, sizeof item);
    return true;
}

static bool read_member(json_reader *json, const char *what, bytes *out) {
    bytes key;
    for (bool fresh = json_open_object(json, what); json_next_key(json, &fresh, &key);)
        bytes_are(key, "text") ? json_read_string(json, "its 'text'", out) : json_skip(json);
    return !json->failed && (out->data || json_fail(json, "%s has no 'text'", what));
}

static bool read_list(text_call *t, json_reader *json, const char *what, bool takes_objects) {
    size_t n = 0;
    for (bool fresh = json_open_array(json, what); json_next_element(json, &fresh); n++) {
        text_item item = {0};
        if (takes_objects && json_peek(json) == '{' ? read_member(json, "it", &item.first)
                                                    : json_read_string(json, "it", &item.first))
            text_call_add(t, json, item);
        else
            error_prepend(json->err, "item %zu of %s", n, what);
    }
    if (!json->failed && n == 0) t->call->cause = CAUSE_EMPTY;
    return !json->failed && (n > 0 || json_fail(json, "%s is an empty list", what));
}

bool text_call_read_texts(text_call *t, json_reader *json, const char *what, bool *is_list) {
    text_item item = {0};
    if ((*is_list = json_peek(json) == '[')) return read_list(t, json, what, false);
    if (json_peek(json) != '"') return json_fail_type(json, what, "a string or a list of strings");
    return json_read_string(json, what, &item.first) && text_call_add(t, json, item);
}

bool text_call_read_documents(text_call *t, json_reader *json, const char *what) {
    return read_list(t, json, what, true);
}

void text_call_set_query(text_call *t, bytes query) {
    text_item *items = (text_item *)t->items.data;
    for (size_t i = 0; i < text_call_count(t); i++)
        items[i] = (text_item){query, items[i].first};
    t->order.noun = "document";
}

bool text_call_refuse_empty(text_call *t, json_reader *json) {
    const text_item *items = (const text_item *)t->items.data;
    for (size_t i = 0; i < text_call_count(t); i++) {
        if (items[i].first.size > 0 || items[i].second.size > 0) continue;
        t->call->cause = CAUSE_EMPTY;
        return json_fail(json, "%s %zu is empty", t->order.noun ? t->order.noun : "text", i);
    }
    return true;
}

void text_call_reply(text_call *t) {
    call *c = t->call;
    for (size_t i = 0; i < t->query.count; i++)
        ignored_add(&t->ignored, bytes_of(t->query.keys[i]));
    ignored_put_header(&t->ignored, &c->reply);
    clear_call(t);
    call_reply_json(c);
}

static void send_reply(request *r) {
    size_t truncated = texts_result(r)->truncated;
    if (truncated > 0) reply_put_number(&call_of(r)->reply, "X-Truncated", truncated);
    texts_drop_result(r);
    text_call_reply(text_call_of(r));
}

static bool write_reply(request *r, error *err) {
    text_call *t = text_call_of(r);
    buffer *out = &t->call->reply.body;
    if (!buffer_try_reserve(out, t->reply_room, err)) return false;
    t->dialect->write(t, texts_result(r), out);
    return true;
}

static void with_room(request *r) {
    request_do(r, text_call_of(r)->reply_room / 2, write_reply, send_reply);
}

static void after_texts(request *r) {
    text_call *t = text_call_of(r);
    t->reply_room = t->dialect->most_bytes(t, texts_result(r));
    request_await_room(r, request_charged(r) + t->reply_room, with_room);
}

static void start_texts(request *r) {
    text_call *t = text_call_of(r);
    if (t->dialect->start)
        t->dialect->start(t);
    else
        texts_start(r, &t->order, after_texts);
}

static bool choose_model(text_call *t, error *err) {
    request *r = &t->call->request;
    const char *usual =
        t->model_name.size > 0 ? "" : text_choose_model(r->core->registry, t->order.task, err);
    buffer_append(&r->model_name, t->model_name.data, t->model_name.size);
    if (usual) buffer_puts(&r->model_name, usual);
    return usual;
}

static void after_reading(request *r) {
    text_call *t = text_call_of(r);
    error err;
    if (r->model || choose_model(t, &err))
        request_await_model(r, start_texts);
    else
        request_fail(r, &err);
}

static bool read_body(request *r, error *err) {
    text_call *t = text_call_of(r);
    buffer *sent = &t->call->body.text;
    json_reader json = json_reader_start(sent->data, sent->size, err);
    if (!t->dialect->read(t, &json) || !json_reader_finish(&json)) return false;
    t->order.items = (const text_item *)t->items.data;
    t->order.count = text_call_count(t);
    return t->order.count > 0 || error_set(err, ERR_INVALID, "the request holds no text");
}

static void take_parameter(void *state, bytes name, bytes value) {
    text_call *t = state;
    if (t->query.count < MOST_PARAMETERS && !memchr(name.data, '\0', name.size))
        pairs_set(&t->query, name, value);
    else
        ignored_add(&t->ignored, name);
}

void text_call_start(call *c, const text_dialect *spoken, size_t own_size) {
    text_call *t = request_attach(&c->request, sizeof *t, clear_call);
    *t = (text_call){.call = c, .dialect = spoken, .own = xcalloc(1, own_size)};
    exchange_query(c->exchange, take_parameter, t);
    request_do(&c->request, c->body.text.size, read_body, after_reading);
}
