/* POST /tokenize, as Text Embeddings Inference has it. It runs no model, and cuts nothing. */
#include "base/json_write.h"
#include "server/api/handlers.h"
#include "server/api/text_form.h"
#include "server/inference/charged_buffer.h"
#include "server/tasks/text/text_encode.h"

enum { TOKEN_TEXT = 192 };

typedef struct listing {
    text_call *call;
    bytes prefix;
    size_t done, step_end;
    charged_buffer json;
} listing;

typedef struct tokenize_form {
    text_form form;
    bool adds_template;
} tokenize_form;

static void clear_listing(void *state) {
    buffer_free(&((listing *)state)->json.data);
}

static listing *listing_of(const request *r) {
    return request_attachment(r, clear_listing);
}

/* A token's offsets count the prefix. */
static void put_slice(buffer *out, bytes prefix, bytes text, const token *t) {
    size_t start = MIN(t->start, prefix.size), end = MIN(t->end, prefix.size);
    buffer_putc(out, '"');
    json_put_escaped(out, (bytes){prefix.data + start, end - start}, true);
    json_put_escaped(
        out, (bytes){text.data + (t->start - start), (t->end - end) - (t->start - start)}, true);
    buffer_putc(out, '"');
}

static bool put_token(listing *l, bytes text, const token *t, error *err) {
    const model_info *m = text_call_model(l->call);
    bytes name = tokenizer_token_text(m->text.tokenizer, t->id);
    buffer *out = &l->json.data;
    if (out->size > m->options->max_output)
        return error_set(err, ERR_TOO_LARGE,
                         "the tokens would be over --max-output; send less text");
    size_t size = MAX(name.size, t->end - t->start);
    if (!charged_reserve(&l->json, TOKEN_TEXT + LONGEST_ESCAPE * size, err)) return false;

    buffer_puts(out, "{\"id\":");
    json_put_unsigned(out, t->id);
    buffer_puts(out, ",\"text\":");
    if (t->source == FROM_TEMPLATE) {
        json_put_string(out, name);
        buffer_puts(out, ",\"special\":true,\"start\":null,\"stop\":null},");
        return true;
    }
    put_slice(out, l->prefix, text, t);
    buffer_puts(out, ",\"special\":false,\"start\":");
    json_put_unsigned(out, t->start);
    buffer_puts(out, ",\"stop\":");
    json_put_unsigned(out, t->end);
    buffer_puts(out, "},");
    return true;
}

static bool list_text(request *r, listing *l, bytes text, error *err) {
    const tokenize_form *own = l->call->own;
    encoding tokens;
    if (!charged_reserve(&l->json, TOKEN_TEXT, err) ||
        !text_encode_whole(r, l->prefix, text, own->adds_template, &tokens, err))
        return false;
    bool ok = true;
    buffer_puts(&l->json.data, l->done == 0 ? "[[" : ",[");
    for (size_t i = 0; ok && i < tokens.count; i++)
        ok = put_token(l, text, &tokens.tokens[i], err);
    json_close(&l->json.data, ']');
    request_refund(r, tokens.count * sizeof(token));
    encoding_free(&tokens);
    return ok;
}

static bool list_some(request *r, error *err) {
    listing *l = listing_of(r);
    for (; l->done < l->step_end; l->done++)
        if (!list_text(r, l, l->call->order.items[l->done].first, err)) return false;
    return true;
}

static void send_listing(request *r) {
    text_call_reply(listing_of(r)->call);
}

static void await_room(request *r) {
    buffer *out = &call_of(r)->reply.body;
    *out = charged_take(&listing_of(r)->json);
    buffer_putc(out, ']');
    request_await_room(r, request_charged(r) + out->size, send_listing);
}

static void list_next(request *r) {
    listing *l = listing_of(r);
    const text_order *order = &l->call->order;
    size_t cost = text_encode_plan_step(order, l->prefix, &l->step_end);
    request_do(r, cost, list_some, l->step_end < order->count ? list_next : await_room);
}

static void start(text_call *t) {
    request *r = &t->call->request;
    const model_info *m = text_call_model(t);
    listing *l = request_attach(r, sizeof *l, clear_listing);
    *l = (listing){.call = t, .json.request = r};
    error err;
    request_give_up_place(r);
    if (text_order_check(&(text_order){.task = m->text.task}, m, &err) &&
        text_order_find_prefix(&t->order, m, &l->prefix, &err))
        list_next(r);
    else
        request_fail(r, &err);
}

static bool read_member(text_call *t, json_reader *json, bytes key) {
    if (!bytes_are(key, "add_special_tokens")) return false;
    json_read_bool(json, "'add_special_tokens'", &((tokenize_form *)t->own)->adds_template);
    return true;
}

static bool read_request(text_call *t, json_reader *json) {
    static const text_syntax syntax = {"{\"inputs\": \"...\"}", "inputs", read_member};
    tokenize_form *own = t->own;
    own->adds_template = true;
    return text_form_read(t, json, &syntax, &own->form) && text_call_refuse_empty(t, json);
}

void handle_tei_tokenize(call *c) {
    static const text_dialect tokenize = {.read = read_request, .start = start};
    text_call_start(c, &tokenize, sizeof(tokenize_form));
}
