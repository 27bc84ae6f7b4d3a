/* POST /embed, /rerank and /predict, as Text Embeddings Inference has them. */
#include <stdlib.h>

#include "base/json_write.h"
#include "server/api/handlers.h"
#include "server/api/text_form.h"
#include "server/inference/labels.h"
#include "server/tasks/text/text_json.h"

typedef struct tei_form {
    text_form form;
    bool returns_text; /* of /rerank */
    bool is_batch;     /* of /predict */
} tei_form;

static bool read_form(text_call *t, json_reader *json, const text_syntax *syntax) {
    return text_form_read(t, json, syntax, &((tei_form *)t->own)->form) &&
           text_call_refuse_empty(t, json);
}

static bool read_embed(text_call *t, json_reader *json) {
    static const text_syntax syntax = {"{\"inputs\": \"...\"}", "inputs", NULL};
    t->order = (text_order){.task = TEXT_EMBED, .normalize = SWITCH_ON};
    return read_form(t, json, &syntax);
}

static size_t most_for_each(const text_call *t, const text_result *result) {
    return t->order.count * text_json_most(text_call_model(t), t->order.task, result, 0, 0);
}

static void write_vectors(const text_call *t, const text_result *result, buffer *out) {
    buffer_putc(out, '[');
    for (size_t i = 0; i < t->order.count && !request_is_over(&t->call->request); i++) {
        json_put_floats(out, text_row(result, i), result->width);
        buffer_putc(out, ',');
    }
    json_close(out, ']');
}

void handle_tei_embed(call *c) {
    static const text_dialect embed = {
        .read = read_embed, .most_bytes = most_for_each, .write = write_vectors};
    text_call_start(c, &embed, sizeof(tei_form));
}

static bool read_return_text(text_call *t, json_reader *json, bytes key) {
    if (!bytes_are(key, "return_text")) return false;
    json_read_bool(json, "'return_text'", &((tei_form *)t->own)->returns_text);
    return true;
}

static bool read_rerank(text_call *t, json_reader *json) {
    static const text_syntax syntax = {"{\"query\": \"...\", \"texts\": [\"...\"]}", "texts",
                                       read_return_text};
    t->order.task = TEXT_RERANK;
    return read_form(t, json, &syntax);
}

static ranking_style style_of(const tei_form *own) {
    return (ranking_style){"score", own->returns_text ? ",\"text\":" : NULL, ""};
}

static size_t most_for_ranking(const text_call *t, const text_result *result) {
    (void)result;
    return text_json_most_ranking(&t->order, style_of(t->own));
}

static void write_ranking(const text_call *t, const text_result *result, buffer *out) {
    const tei_form *own = t->own;
    text_json_put_ranking(out, &t->order, result, own->form.top, style_of(own));
}

void handle_tei_rerank(call *c) {
    static const text_dialect rerank = {
        .read = read_rerank, .most_bytes = most_for_ranking, .write = write_ranking};
    text_call_start(c, &rerank, sizeof(tei_form));
}

#define SEQUENCES "\"a\", a pair [\"a\", \"b\"], or a batch [[\"a\"], [\"b\", \"c\"]]"

/* What follows the [ of one text or a pair. */
static bool read_sequence(text_call *t, json_reader *json) {
    text_item item = {0};
    for (bool fresh = true; json_next_element(json, &fresh);) {
        if (item.second.data) return json_fail(json, "'inputs' must be " SEQUENCES);
        json_read_string(json, "each text in 'inputs'",
                         item.first.data ? &item.second : &item.first);
    }
    if (json->failed) return false;
    if (item.first.data) return text_call_add(t, json, item);
    t->call->cause = CAUSE_EMPTY;
    return json_fail(json, "'inputs' is or holds an empty list");
}

static bool read_sequences(text_call *t, json_reader *json, bytes key) {
    text_item item = {0};
    if (!bytes_are(key, "inputs")) return false;
    if (text_call_count(t) > 0) {
        json_fail_with(json, "'inputs' is given twice");
    } else if (!json_take(json, "[")) {
        if (json_read_string(json, "'inputs'", &item.first)) text_call_add(t, json, item);
    } else if ((((tei_form *)t->own)->is_batch = json_peek(json) == '[')) {
        for (bool fresh = true; json_next_element(json, &fresh);)
            if (json_open_array(json, "each item of a batch")) read_sequence(t, json);
    } else {
        read_sequence(t, json);
    }
    return true;
}

static bool read_predict(text_call *t, json_reader *json) {
    static const text_syntax syntax = {"{\"inputs\": \"...\"}", "inputs", read_sequences};
    t->order.task = TEXT_CLASSIFY;
    return read_form(t, json, &syntax);
}

static void write_classes(const text_call *t, const text_result *result, buffer *out) {
    const tei_form *own = t->own;
    size_t shown = own->form.top ? MIN(own->form.top, result->width) : result->width;
    if (own->is_batch) buffer_putc(out, '[');
    for (size_t item = 0; item < t->order.count && !request_is_over(&t->call->request); item++) {
        const float *scores = text_row(result, item);
        size_t *best = text_rank(scores, result->width, shown);
        buffer_puts(out, item > 0 ? ",[" : "[");
        for (size_t i = 0; i < shown; i++) {
            buffer_puts(out, "{\"score\":");
            json_put_float(out, scores[best[i]]);
            buffer_puts(out, ",\"label\":");
            label_put(out, &text_call_model(t)->text.labels, best[i]);
            buffer_puts(out, "},");
        }
        json_close(out, ']');
        free(best);
    }
    if (own->is_batch) buffer_putc(out, ']');
}

void handle_tei_predict(call *c) {
    static const text_dialect predict = {
        .read = read_predict, .most_bytes = most_for_each, .write = write_classes};
    text_call_start(c, &predict, sizeof(tei_form));
}
