/* A text model's files, a request to it, and the reading of what it might answer. The input is a
 * folder, as in folder.h. "graph" stands for the model, as in graph.h; "body" is sent to each of
 * the text routes; and "output" has a byte for each value of an output. The pooling file is
 * "config.json" too.
 *
 * A model that takes no text says why. What is fed fits the graph and the room that is charged for
 * it. A result is JSON of no more than the stated size, with finite numbers, and each entity lies
 * in its text. */
#include <math.h>
#include <stdlib.h>

#include "base/file.h"
#include "config/model_folder.h"
#include "folder.h"
#include "fuzz.h"
#include "graph.h"
#include "server/api/route.h"
#include "server/api/text_form.h"
#include "server/models/text_model.h"
#include "server/tasks/text/entities.h"
#include "server/tasks/text/text_encode.h"
#include "server/tasks/text/text_feed.h"
#include "server/tasks/text/text_json.h"

enum { MOST_FED = 4096, MOST_WIDTH = 64, MOST_ITEMS = 4 };

REPLACES(path_is_file, has_section);
REPLACES(request_charge, charge_nothing);
REPLACES(request_refund, refund_nothing);
REPLACES(text_call_start, check_dialect);

bool has_section(const char *path) {
    return folder_find(path_name(path)).data;
}

bool charge_nothing(request *r, size_t more, error *err) {
    (void)r, (void)more, (void)err;
    return true;
}

void refund_nothing(request *r, size_t less) {
    (void)r, (void)less;
}

static void check_feed(const model_info *m, const encoding *text) {
    size_t size = text_feed_size(m, 1, text_fed_length(&m->text, text->count));
    char *room = xmalloc(size);
    job j;
    job_init(&j, m, NULL, NULL);
    REQUIRE(text->count <= m->text.max_tokens && text_feed(&j, text, room) <= room + size);
    for (size_t i = 0; i < m->signature.inputs.count; i++) {
        const tensor_spec *spec = &m->signature.inputs.items[i];
        const tensor *t = job_find_input(&j, i);
        REQUIRE(t ? tensor_is_whole(t) && spec_accepts(spec, t, &(error){0})
                  : spec->presence != REQUIRED);
    }
    job_free_inputs(&j);
    free(j.wanted);
    free(room);
}

/* The caller frees its data. */
static tensor make_output(const model_info *m, size_t tokens) {
    const tensor_spec *spec = &m->signature.outputs.items[m->text.output];
    tensor t = {.type = TYPE_FP32, .shape = spec->shape};
    bytes values = folder_find("output");
    for (size_t axis = 0; axis < t.shape.rank; axis++) {
        int64_t *dim = &t.shape.dims[axis];
        *dim = axis == 0                        ? 1
               : axis == 1 && t.shape.rank == 3 ? (int64_t)text_fed_length(&m->text, tokens)
               : *dim == DYNAMIC                ? take_byte(&values) % 8
                                                : MIN(*dim, MOST_WIDTH);
    }
    float *data = xcalloc(tensor_count(&t) + 1, sizeof *data);
    for (size_t i = 0; i < tensor_count(&t); i++) {
        uint8_t byte = take_byte(&values);
        data[i] = byte == 0xff   ? NAN
                  : byte == 0xfe ? 3e38F
                  : byte == 0xfd ? -3e38F
                                 : (float)byte - 64;
    }
    t.data = data;
    return t;
}

static void check_json(const model_info *m, text_task task, const text_result *result, size_t top) {
    buffer json = {0};
    buffer_putc(&json, '{');
    if (task != TEXT_RERANK) text_json_put(&json, m, task, result, 0, top);
    buffer_putc(&json, '}');
    REQUIRE(json.size <= text_json_most(m, task, result, 0, top) && is_json(buffer_view(&json)));
    for (size_t i = 0; i < result->width; i++)
        REQUIRE(isfinite(result->values[i]));
    buffer_free(&json);
}

static void check_reading(const text_order *order, const tagged_text *text, size_t top) {
    const text_output *o = text->output;
    size_t width = text_output_result_width(o, order->task);
    entity_list found = {0};
    text_result result = {xcalloc(width + 1, sizeof(float)), .width = width, .entities = &found};
    float *scratch = xcalloc(width + o->width, sizeof *scratch);
    text_entity *room = xcalloc(text->encoding->count, sizeof *room);
    error err = {0};
    if (order->task == TEXT_EMBED && order->dimensions) result.width = order->dimensions;
    bool ok = text_order_check_width(order, o->model, width, &err) &&
              (order->task == TEXT_ENTITIES ? entities_find(text, scratch, room, &found, &err)
               : order->task == TEXT_EMBED
                   ? text_output_vector(o, order, text->prefix_size, scratch, result.values, &err)
                   : text_output_scores(o, order, scratch, result.values, &err));
    REQUIRE(ok || is_explained(&err));
    for (size_t i = 0; i < found.count; i++)
        REQUIRE(lies_within(room[i].text, text->text) && room[i].start < room[i].end);
    if (ok) check_json(o->model, order->task, &result, top);
    free(result.values);
    free(scratch);
    free(room);
}

static void check_item(text_call *t, const text_item *item, size_t top) {
    const model_info *m = &t->call->request.model->info;
    encoding tokens = {0};
    text_output output;
    bytes prefix;
    error err = {0};
    bool ok = text_order_check(&t->order, m, &err) &&
              text_order_find_prefix(&t->order, m, &prefix, &err) &&
              text_encode(&t->call->request, &t->order, prefix, item, NULL, &tokens, &err);
    if (ok && m->text.fixed_length <= MOST_FED) {
        check_feed(m, &tokens);
        tensor given = make_output(m, tokens.count);
        if ((ok = text_output_open(m, t->order.task, &given, tokens.count, &output, &err)))
            check_reading(&t->order, &(tagged_text){item->first, prefix.size, &tokens, &output},
                          top);
        free((void *)given.data);
    }
    REQUIRE(ok || is_explained(&err));
    encoding_free(&tokens);
}

static void check_request(model *m, text_task task) {
    buffer sent = copy_padded(folder_find("body"), JSON_PADDING);
    call c = {.request.model = m, .route = &(route){.pattern = MODEL}};
    text_syntax syntax = {"{}", task == TEXT_RERANK ? "documents" : "text", NULL};
    text_call t = {.call = &c, .order.task = task};
    text_form form;
    error err = {0};
    json_reader json = json_reader_start(sent.data, sent.size, &err);
    bool ok = text_form_read(&t, &json, &syntax, &form) && json_reader_finish(&json);
    const text_item *items = (const text_item *)t.items.data;
    REQUIRE(ok ? t.items.size > 0 : is_explained(&err));
    for (size_t i = 0; ok && i < MIN(t.items.size / sizeof *items, MOST_ITEMS); i++) {
        REQUIRE(lies_within(items[i].first, buffer_view(&sent)));
        REQUIRE(items[i].second.data ? lies_within(items[i].second, buffer_view(&sent))
                                     : task != TEXT_RERANK);
        check_item(&t, &items[i], form.top);
    }
    buffer_free(&t.items);
    ignored_free(&t.ignored);
    free(t.prompt_name);
    buffer_free(&sent);
}

static void check_reply(const text_call *t) {
    bytes values = folder_find("output");
    text_result result = {.width = t->order.task == TEXT_RERANK ? 1 : 1 + values.size % 5};
    result.values = xcalloc(t->order.count * result.width, sizeof(float));
    for (size_t i = 0; i < t->order.count * result.width; i++)
        result.values[i] = -1.1e-7F * (float)take_byte(&values);
    buffer out = {0};
    size_t most = t->dialect->most_bytes(t, &result);
    buffer_try_reserve(&out, most, &(error){0});
    t->dialect->write(t, &result, &out);
    REQUIRE(out.capacity == most && is_json(buffer_view(&out)));
    buffer_free(&out);
    free(result.values);
}

/* Is called by the handlers of other servers' routes. */
void check_dialect(call *c, const text_dialect *spoken, size_t own_size) {
    buffer sent = copy_padded(folder_find("body"), JSON_PADDING);
    text_call t = {.call = c, .dialect = spoken, .own = xcalloc(1, own_size)};
    error err = {0};
    json_reader json = json_reader_start(sent.data, sent.size, &err);
    bool ok = spoken->read(&t, &json) && json_reader_finish(&json);
    t.order.items = (const text_item *)t.items.data;
    t.order.count = text_call_count(&t);
    REQUIRE(ok ? t.order.count > 0 : is_explained(&err));
    for (size_t i = 0; ok && i < t.order.count; i++)
        REQUIRE(lies_within(t.order.items[i].first, buffer_view(&sent)));
    if (ok && spoken->write) check_reply(&t);
    buffer_free(&t.items);
    ignored_free(&t.ignored);
    free(t.prompt_name);
    free(t.own);
    buffer_free(&sent);
}

static void check_dialects(model *m) {
    for (const route *r = routes; r->method; r++)
        if (route_is(r, RUNS_MODEL) && r->dialect != DIALECT_OWN && r->dialect != DIALECT_MLFLOW)
            r->handle(&(call){.request.model = m, .route = r});
}

static void check_recipe(const text_recipe *r) {
    buffer json = {0};
    buffer_puts(&json, "{\"name\":0");
    text_recipe_put_json(&json, r);
    buffer_putc(&json, '}');
    REQUIRE(is_json(buffer_view(&json)) && (r->takes_text || is_explained(&r->problem)));
    buffer_free(&json);
}

void fuzz_one(bytes input) {
    static const options defaults = {.max_batch = 8, .queue_limit = 256};
    model m = {.source = {.folder = "model", .file = "model/model.onnx"}};
    error err = {0};
    folder_holds(input);
    graph_read(folder_find("graph"), &m.info.signature);
    if (model_folder_read("model", NULL, &defaults, &m.info.settings, &err) &&
        text_model_read(&m.source, &m.info, &err) && graph_learn(&m)) {
        text_model_learn(&m.info, false, &(error){0});
        check_recipe(&m.info.text);
        for (text_task task = TEXT_EMBED; task < TEXT_TASK_COUNT; task++)
            check_request(&m, task);
        check_dialects(&m);
    }
    text_model_free(&m.info);
    graph_free(&m);
}
