/* inferd's own routes that take text, two of which share their paths with photos; and Cohere's
 * /v1/rerank and /v2/rerank, which have the body and the reply of M/rerank. */
#include "base/json_write.h"
#include "server/api/handlers.h"
#include "server/api/text_form.h"
#include "server/tasks/text/text_json.h"

/* The most JSON around a ranking, but for the model's name. */
enum { ENVELOPE = 160 };

static text_task task_of(const call *c) {
    const char *name = strrchr(c->route->pattern, '/') + 1;
    text_task task = TEXT_EMBED;
    while (task < TEXT_RERANK && strcmp(name, text_task_names[task]) != 0)
        task++;
    return task;
}

/* To pass over Cohere's choice of fields would be to rank by the wrong one. */
static bool read_rank_fields(text_call *t, json_reader *json, bytes key) {
    (void)t;
    if (!bytes_are(key, "rank_fields")) return false;
    bytes name;
    for (bool fresh = json_open_array(json, "'rank_fields'"); json_next_element(json, &fresh);)
        if (json_read_string(json, "each of 'rank_fields'", &name) && !bytes_are(name, "text"))
            json_fail_with(json, "'rank_fields' may name only \"text\"; join the fields into that");
    return true;
}

static bool read_form(text_call *t, json_reader *json) {
    t->order.task = task_of(t->call);
    text_syntax syntax = {text_task_example(t->order.task),
                          t->order.task == TEXT_RERANK ? "documents" : "text",
                          t->order.task == TEXT_RERANK ? read_rank_fields : NULL};
    return text_form_read(t, json, &syntax, t->own);
}

static size_t most_for_each(const text_call *t, const text_result *result) {
    const text_form *form = t->own;
    size_t most = sizeof "{\"results\":[]}";
    for (size_t i = 0; i < t->order.count; i++)
        most +=
            sizeof "{}," + text_json_most(text_call_model(t), t->order.task, result, i, form->top);
    return most;
}

static void write_each(const text_call *t, const text_result *result, buffer *out) {
    const text_form *form = t->own;
    if (form->is_list) buffer_puts(out, "{\"results\":[");
    for (size_t i = 0; i < t->order.count && !request_is_over(&t->call->request); i++) {
        buffer_puts(out, i > 0 ? ",{" : "{");
        text_json_put(out, text_call_model(t), t->order.task, result, i, form->top);
        buffer_putc(out, '}');
    }
    if (form->is_list) buffer_puts(out, "]}");
}

static ranking_style style_of(const text_form *form) {
    return (ranking_style){"relevance_score",
                           form->returns_documents ? ",\"document\":{\"text\":" : NULL, "}"};
}

static size_t most_for_ranking(const text_call *t, const text_result *result) {
    (void)result;
    return ENVELOPE + LONGEST_ESCAPE * strlen(text_call_model(t)->name) +
           text_json_most_ranking(&t->order, style_of(t->own));
}

static void write_ranking(const text_call *t, const text_result *result, buffer *out) {
    const text_form *form = t->own;
    buffer_puts(out, "{\"results\":");
    text_json_put_ranking(out, &t->order, result, form->top, style_of(form));
    /* For Jina's clients, which use Cohere's path. */
    if (t->call->route->dialect == DIALECT_COHERE) {
        buffer_puts(out, ",\"model\":");
        json_put_string(out, bytes_of(text_call_model(t)->name));
        buffer_printf(out, ",\"usage\":{\"total_tokens\":%zu}", result->tokens);
    }
    buffer_putc(out, '}');
}

static const text_dialect for_each = {read_form, most_for_each, write_each, NULL},
                          ranking = {read_form, most_for_ranking, write_ranking, NULL};

void handle_rerank(call *c) {
    text_call_start(c, &ranking, sizeof(text_form));
}

void handle_text(call *c) {
    text_order order = {.task = task_of(c)};
    error err;
    /* A wrong model is the first thing to tell, whatever the body. */
    if (text_order_check(&order, &c->request.model->info, &err))
        text_call_start(c, order.task == TEXT_RERANK ? &ranking : &for_each, sizeof(text_form));
    else
        call_fail(c, &err);
}

void handle_text_or_photo(call *c) {
    if (c->request.model->info.text.is_meant_for_text)
        handle_text(c);
    else
        handle_photo(c);
}
