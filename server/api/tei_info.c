/* GET /info, as Text Embeddings Inference has it. */
#include <inttypes.h>

#include "base/json_write.h"
#include "server/api/handlers.h"
#include "server/inference/labels.h"
#include "server/inference/resolve.h"
#include "server/tasks/text/order.h"
#include "server/tasks/text/text_choice.h"

static void put_pooling(buffer *out, const text_recipe *r) {
    buffer_puts(out, "\"embedding\":{\"pooling\":\"");
    for (size_t i = 0; i < r->pooling_count; i++)
        buffer_printf(out, "%s%s", i > 0 ? "+" : "",
                      r->poolings[i] == POOLING_LAST ? "last_token"
                                                     : pooling_names[r->poolings[i]]);
    buffer_puts(out, r->pooling_count > 0 ? "\"}" : "graph\"}");
}

static void put_labels(buffer *out, const model_info *m) {
    size_t count = MAX(m->text.width, m->text.labels.count);
    buffer_printf(out, "\"%s\":{\"id2label\":{",
                  m->text.task == TEXT_RERANK ? "reranker" : "classifier");
    for (size_t i = 0; i < count; i++) {
        buffer_printf(out, "\"%zu\":", i);
        label_put(out, &m->text.labels, i);
        buffer_putc(out, ',');
    }
    json_close(out, '}');
    buffer_puts(out, ",\"label2id\":{");
    for (size_t i = 0; i < count; i++) {
        label_put(out, &m->text.labels, i);
        buffer_printf(out, ":%zu,", i);
    }
    json_close(out, '}');
    buffer_putc(out, '}');
}

static void put_info(buffer *out, const model_info *m) {
    const model_settings *s = &m->settings;
    datatype type = m->signature.outputs.items[m->text.output].type;
    buffer_puts(out, "{\"model_id\":");
    json_put_string(out, bytes_of(m->name));
    buffer_puts(out, ",\"served_model_name\":");
    json_put_string(out, bytes_of(m->name));
    buffer_printf(out, ",\"model_sha\":null,\"model_dtype\":\"%s\",\"model_type\":{",
                  type == TYPE_FP16   ? "float16"
                  : type == TYPE_BF16 ? "bfloat16"
                                      : "float32");
    if (m->text.task == TEXT_EMBED)
        put_pooling(out, &m->text);
    else
        put_labels(out, m);
    buffer_printf(out,
                  "},\"max_concurrent_requests\":%" PRIu64 ",\"max_input_length\":%zu,"
                  "\"max_batch_tokens\":%" PRIu64 ",\"max_batch_requests\":%" PRIu64
                  ",\"max_client_batch_size\":%d,\"auto_truncate\":true,"
                  "\"tokenization_workers\":%zu,\"version\":\"" INFERD_VERSION "\"}",
                  s->queue_limit, m->text.max_tokens, s->max_batch * m->text.max_tokens,
                  s->max_batch, MOST_TEXTS, (size_t)m->options->threads);
}

static void send_info(request *r) {
    const model_info *m = &r->model->info;
    error err;
    if (!text_order_check(&(text_order){.task = m->text.task}, m, &err)) {
        request_fail(r, &err);
        return;
    }
    put_info(&call_of(r)->reply.body, m);
    call_reply_json(call_of(r));
}

static void take_model(void *chosen, bytes name, bytes value) {
    if (!bytes_are(name, "model")) return;
    buffer_free(chosen);
    buffer_append(chosen, value.data, value.size);
}

void handle_tei_info(call *c) {
    buffer *chosen = &c->request.model_name;
    exchange_query(c->exchange, take_model, chosen);
    error err;
    const char *usual =
        chosen->size > 0 ? "" : text_choose_model(c->api->registry, TEXT_AUTO, &err);
    if (!usual) {
        call_fail(c, &err);
        return;
    }
    buffer_puts(chosen, usual);
    request_await_model(&c->request, send_info);
}
