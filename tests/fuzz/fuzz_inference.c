/* An inference request: compression, binary framing, the envelope and tensor JSON. The input is
 *
 *     DATATYPE [optional|reshaped|photo]    which model is asked
 *     Inference-Header-Content-Length       if empty, it is where a line of ==== stands
 *     Content-Encoding
 *     the body
 *
 * What is accepted is whole, aligned and as the model wants it. The model returns its inputs, and
 * the reply is JSON that reads back as the same tensors. */
#include <math.h>
#include <stdlib.h>

#include "base/json_tensor.h"
#include "base/json_write.h"
#include "fuzz.h"
#include "graph.h"
#include "lone_request.h"
#include "server/api/infer_message.h"
#include "server/api/route.h"
#include "server/protocol/input.h"

typedef enum variant { PLAIN, OPTIONALS, RESHAPED, PHOTO, VARIANT_COUNT } variant;

struct exchange {
    char *split, *encoding;
    buffer body;
};

REPLACES(exchange_header, header_of);
REPLACES(exchange_length, length_of);

const char *header_of(const exchange *x, const char *name) {
    const char *value = strcmp(name, SPLIT_HEADER) == 0 ? x->split : x->encoding;
    return *value ? value : NULL;
}

/* Half of all bodies come in chunks. */
uint64_t length_of(const exchange *x) {
    return x->body.size % 2 ? UNKNOWN_LENGTH : x->body.size;
}

static const options limits = {.max_body = 16 * KIB, .queue_bytes = GIB, .image_memory = GIB};

static void put_tensors(buffer *graph, const char *kind, variant v, datatype type) {
    static const char *const shapes[VARIANT_COUNT] = {"", "", " -1 2", " 1 3 4 4"};
    buffer_printf(graph, "%s input0 %s%s\n", kind, datatype_name(type), shapes[v]);
    for (datatype each = 0; v == OPTIONALS && each < TYPE_COUNT; each++)
        buffer_printf(graph, "%s in_%s %s\n", kind, datatype_name(each), datatype_name(each));
}

static void make_model(model *m, variant v, datatype type) {
    buffer graph = {0};
    put_tensors(&graph, v == OPTIONALS ? "optional" : "in", v, type);
    put_tensors(&graph, "out", v, type);
    graph_read(buffer_view(&graph), &m->info.signature);
    buffer_free(&graph);
    if (v == RESHAPED) {
        static triton_port port = {"input0", .has_dims = true, .has_reshape = true,
                                   .dims = {2, {1, 2}}, .reshape = {1, {2}}};
        m->info.settings.triton =
            (triton_config){true, 4, .inputs = {&port, 1}, .outputs = {&port, 1}};
    }
    m->info.options = &limits;
    REQUIRE(graph_learn(m));
}

static model *choose_model(bytes line) {
    static const char *const words[VARIANT_COUNT] = {"", "optional", "reshaped", "photo"};
    static model models[VARIANT_COUNT][TYPE_COUNT];
    const char *blank = memchr(line.data, ' ', line.size);
    bytes name = {line.data, blank ? (size_t)(blank - line.data) : line.size};
    datatype type;
    if (!datatype_find(name, &type)) type = TYPE_FP32;
    variant v = VARIANT_COUNT - 1;
    while (v > PLAIN && !(blank && bytes_are(bytes_after(line, name.size + 1), words[v])))
        v--;
    if (!models[v][type].info.options) make_model(&models[v][type], v, type);
    return &models[v][type];
}

static bool receive(body *b, request *r, const exchange *x, error *err) {
    bool ok = body_open(b, r, x, &(route){.traits = TAKES_TENSORS}, err);
    size_t step = 1;
    for (bytes rest = buffer_view(&x->body); ok && rest.size > 0; step *= 3) {
        bytes piece = {rest.data, MIN(step, rest.size)};
        ok = body_append(b, piece, err);
        rest = bytes_after(rest, piece.size);
    }
    if (!ok || !body_settle(b, err)) return false;

    if (b->encoding == ENCODING_NONE) {
        REQUIRE(bytes_start_with(buffer_view(&x->body), buffer_view(&b->text)));
        REQUIRE(bytes_equal(bytes_after(buffer_view(&x->body), b->text.size), b->binary));
    }
    buffer exact = copy_padded(buffer_view(&b->text), JSON_PADDING);
    buffer_free(&b->text);
    b->text = exact;
    return true;
}

/* JSON has one NaN. */
static bool hold_the_same(const tensor *a, const tensor *b) {
    if (!datatype_is_float(a->type)) return bytes_equal(tensor_bytes(a), tensor_bytes(b));
    for (size_t i = 0; i < tensor_count(a); i++)
        if (tensor_bits(a, i) != tensor_bits(b, i) &&
            !(isnan(tensor_number(a, i)) && isnan(tensor_number(b, i))))
            return false;
    return true;
}

static void check_round_trip(const tensor *t) {
    buffer written = {0};
    if (json_put_data(&written, t)) {
        REQUIRE(written.size <= json_data_most(t));
        buffer text = copy_padded(buffer_view(&written), JSON_PADDING);
        error err;
        json_reader r = json_reader_start(text.data, text.size, &err);
        tensor again = {t->type, {1, {(int64_t)tensor_count(t)}}, NULL, 0};
        void *room = xmalloc(json_data_room(&r, t->type, tensor_count(t)));
        REQUIRE(json_read_data(&r, &again, room) && json_reader_finish(&r));
        REQUIRE(hold_the_same(t, &again));
        free(room);
        buffer_free(&text);
    }
    buffer_free(&written);
}

static void check_input(const model_info *m, size_t index, const tensor *t) {
    bool holds_files = t->type == TYPE_BYTES && m->recipe.takes_images;
    error err;
    REQUIRE(tensor_is_whole(t) && (uintptr_t)t->data % MAX(datatype_width(t->type), 1) == 0);
    REQUIRE(holds_files || spec_accepts(&m->signature.inputs.items[index], t, &err));
    check_round_trip(t);
}

static void check_reply(const inference *i, job *j) {
    j->outputs = xcalloc(j->output_count, sizeof *j->outputs);
    for (size_t n = 0; n < j->output_count; n++) {
        const tensor *given = job_find_input(j, j->wanted[n]);
        datatype type = j->model->signature.outputs.items[j->wanted[n]].type;
        j->outputs[n] = given ? *given : (tensor){type, {1, {0}}, "", 0};
    }
    reply r = {0};
    error err = {0};
    if (inference_write(i, &r, &err)) {
        bytes text = buffer_view(&r.body);
        REQUIRE(r.body.size <= inference_most_bytes(i));
        if (r.headers.size > 0) text.size = strtoull(strchr(r.headers.data, '\0') + 1, NULL, 10);
        REQUIRE(text.size <= r.body.size && is_json(text));
    } else {
        REQUIRE(is_explained(&err));
    }
    reply_free(&r);
}

static exchange take_exchange(bytes given) {
    exchange x = {.split = copy_text(take_line(&given))};
    x.encoding = copy_text(take_line(&given));
    size_t size = given.size;
    bytes text = take_section(&given);
    buffer_append(&x.body, text.data, text.size);
    buffer_append(&x.body, given.data, given.size);
    if (!*x.split && text.size < size) {
        free(x.split);
        x.split = xasprintf("%zu", text.size);
    }
    return x;
}

/* As if each region held the body, over and over. */
static bool fetch_shared_inputs(inference *i, bytes held, error *err) {
    for (size_t n = 0; n < i->shared_inputs.size / sizeof(input); n++) {
        input *in = &((input *)i->shared_inputs.data)[n];
        if (in->place.size > 4 * KIB) return error_set(err, ERR_INVALID, "no region is so large");
        char *room = job_alloc(i->job, in->place.size, err);
        if (!room) return false;
        for (size_t at = 0; at < in->place.size; at++)
            room[at] = held.data[at % MAX(held.size, 1)];
        in->tensor.data = room;
        in->tensor.size = in->place.size;
        if (!input_finish_shared(in, err)) return false;
    }
    return true;
}

void fuzz_one(bytes given) {
    request r;
    request_core *core = begin_lone_request(&r, &limits);
    job j;
    job_init(&j, &choose_model(take_line(&given))->info, NULL, &(job_events){0});
    exchange x = take_exchange(given);
    body b;
    sequence_marks marks = {0};
    inference i = {.job = &j, .sequence = &marks};
    error err = {0};
    if (receive(&b, &r, &x, &err) && inference_read(&i, &b, &err) &&
        fetch_shared_inputs(&i, buffer_view(&x.body), &err)) {
        body_drop_text(&b);
        for (size_t n = 0; n < j.input_count; n++)
            check_input(j.model, j.inputs[n].index, &j.inputs[n].tensor);
        check_reply(&i, &j);
    } else {
        REQUIRE(is_explained(&err));
    }
    inference_free(&i);
    job_free(&j);
    body_free(&b);
    request_fail(&r, &job_cancelled);
    REQUIRE(budget_used(&core->lanes.bytes) == 0);
    buffer_free(&x.body);
    free(x.split);
    free(x.encoding);
}
