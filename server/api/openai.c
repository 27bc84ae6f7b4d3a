/* POST /v1/embeddings, as OpenAI has it. */
#include "base/base64.h"
#include "base/json_write.h"
#include "server/api/handlers.h"
#include "server/api/text_form.h"
#include "server/tasks/text/text_json.h"

enum { MOST_INPUTS = 2048, ENVELOPE = 320, ENTRY_TEXT = 160 };

typedef struct embeddings {
    text_form form;
    bool as_base64;
} embeddings;

static bool at_token_ids(const json_reader *json) {
    json_reader ahead = *json;
    if (!json_take(&ahead, "[")) return false;
    json_take(&ahead, "[");
    return json_peek(&ahead) >= '0' && json_peek(&ahead) <= '9';
}

static void read_format(embeddings *e, json_reader *json) {
    bytes name;
    if (!json_read_string(json, "'encoding_format'", &name)) return;
    e->as_base64 = bytes_are(name, "base64");
    if (!e->as_base64 && !bytes_are(name, "float"))
        json_fail_with(json, "'encoding_format' must be \"float\" or \"base64\", not '%.*s'",
                       BYTES_ARG(name));
}

static bool read_member(text_call *t, json_reader *json, bytes key) {
    static const char *const fields[] = {"input", "model", "encoding_format", "dimensions"};
    t->call->faulty_field = NULL;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (bytes_are(key, fields[i])) t->call->faulty_field = fields[i];

    if (bytes_are(key, "encoding_format"))
        read_format(t->own, json);
    else if (bytes_are(key, "input") && at_token_ids(json))
        json_fail_with(json, "'input' holds token ids, which are of OpenAI's vocabulary and would "
                             "give wrong vectors here; send text, as LangChain's OpenAIEmbeddings "
                             "does with check_embedding_ctx_length=False");
    else
        return false;
    return true;
}

static bool read_request(text_call *t, json_reader *json) {
    static const text_syntax syntax = {"{\"model\": \"NAME\", \"input\": \"...\"}", "input",
                                       read_member};
    t->order = (text_order){.task = TEXT_EMBED, .noun = "input", .normalize = SWITCH_ON};
    if (!text_form_read(t, json, &syntax, &((embeddings *)t->own)->form)) return false;

    t->call->faulty_field = "input";
    if (text_call_count(t) > MOST_INPUTS)
        return json_fail(json, "'input' may have up to %d texts, not %zu", MOST_INPUTS,
                         text_call_count(t));
    if (!text_call_refuse_empty(t, json)) return false;
    t->call->faulty_field = NULL;
    return true;
}

static size_t most_bytes(const text_call *t, const text_result *result) {
    const model_info *m = text_call_model(t);
    return ENVELOPE + LONGEST_ESCAPE * strlen(m->name) +
           t->order.count * (ENTRY_TEXT + text_json_most(m, TEXT_EMBED, result, 0, 0));
}

static void write_reply(const text_call *t, const text_result *result, buffer *out) {
    const model_info *m = text_call_model(t);
    buffer_puts(out, "{\"object\":\"list\",\"data\":[");
    for (size_t i = 0; i < t->order.count && !request_is_over(&t->call->request); i++) {
        buffer_puts(out, "{\"object\":\"embedding\",\"index\":");
        json_put_unsigned(out, i);
        buffer_putc(out, ',');
        if (((const embeddings *)t->own)->as_base64) {
            buffer_puts(out, "\"embedding\":\"");
            base64_put(out,
                       (bytes){(const char *)text_row(result, i), result->width * sizeof(float)});
            buffer_putc(out, '"');
        } else {
            text_json_put(out, m, TEXT_EMBED, result, i, 0);
        }
        buffer_puts(out, "},");
    }
    json_close(out, ']');
    buffer_puts(out, ",\"model\":");
    json_put_string(out, bytes_of(m->name));
    buffer_printf(out, ",\"usage\":{\"prompt_tokens\":%zu,\"total_tokens\":%zu}}", result->tokens,
                  result->tokens);
}

void handle_embeddings(call *c) {
    static const text_dialect openai = {
        .read = read_request, .most_bytes = most_bytes, .write = write_reply};
    text_call_start(c, &openai, sizeof(embeddings));
}
