#include "server/tasks/text/texts.h"

#include <assert.h>
#include <stdlib.h>

#include "server/tasks/text/entities.h"
#include "server/tasks/text/text_encode.h"
#include "server/tasks/text/text_feed.h"

/* Others get the model between two groups, so a group is about one good batch for each core. */
enum { TOKENS_FOR_EACH_CORE = 512, TOKENS_FOR_A_GPU = 32768, UNBATCHED_FOR_EACH = 4 };
enum { MOST_IN_A_GROUP = 512 };

/* For request_do(), whose unit is a byte of JSON to parse. */
enum { COST_OF_A_TOKEN = 16, OUTPUT_BYTES_AT_NO_COST = 16 };

/* A job, and the lists of its tensors. */
#define JOB_MEMORY (sizeof(request_job) + 6 * sizeof(tensor))

typedef struct entry {
    size_t item;
    encoding encoding;
} entry;

typedef struct texts {
    const text_order *order;
    const model_info *model;
    request_step *next;
    bytes prefix;
    size_t unpooled; /* tokens at the start of each text */

    entry *entries; /* longest first, once all are encoded */
    size_t encoded, step_end, done;
    piece_cache query;

    /* The group under way, whose first text is the first that is not done. */
    job **jobs;
    size_t size, most_texts, most_tokens;
    shared_arena *arena;
    char *inputs; /* each group's in turn */
    size_t inputs_size;
    size_t output_room; /* what is charged for a group's outputs */

    size_t output_width; /* 0 until the first group has run */
    float *scratch;
    text_entity *entities;
    size_t entities_used;
    text_result result;
} texts;

static void free_all_but_result(texts *t) {
    for (size_t i = 0; t->entries && i < t->encoded; i++)
        encoding_free(&t->entries[i].encoding);
    if (t->inputs)
        shared_arena_free(t->arena, shared_arena_span(t->arena, t->inputs, t->inputs_size));
    buffer_free(&t->query.pieces);
    free(t->entries);
    free((void *)t->jobs);
    free(t->scratch);
    *t = (texts){.next = t->next, .entities = t->entities, .result = t->result};
}

static void free_texts(void *state) {
    texts *t = state;
    free_all_but_result(t);
    free(t->entities);
    free(t->result.values);
    free(t->result.entities);
    *t = (texts){0};
}

static texts *texts_of(const request *r) {
    return request_attachment(r, free_texts);
}

const text_result *texts_result(const request *r) {
    return &texts_of(r)->result;
}

void texts_drop_result(request *r) {
    free_texts(texts_of(r));
}

/* For sizes that a client decides. */
static void *try_to_allocate(size_t size, error *err) {
    buffer room = {0};
    return buffer_try_reserve(&room, size, err) ? room.data : NULL;
}

static bool open_output(const texts *t, size_t n, text_output *out, error *err) {
    const entry *e = &t->entries[t->done + n];
    if (!text_output_open(t->model, t->order->task, t->jobs[n]->outputs, e->encoding.count, out,
                          err))
        return false;
    return t->output_width == 0 || out->width == t->output_width ||
           error_set(err, ERR_INVALID,
                     "model '%s' gave %zu values for one text, and %zu for another", t->model->name,
                     t->output_width, out->width);
}

static bool read_output(texts *t, size_t n, error *err) {
    const entry *e = &t->entries[t->done + n];
    text_output output;
    if (!open_output(t, n, &output, err)) return false;
    if (t->order->task == TEXT_ENTITIES) {
        tagged_text text = {t->order->items[e->item].first, t->prefix.size, &e->encoding, &output};
        entity_list *found = &t->result.entities[e->item];
        if (!entities_find(&text, t->scratch, t->entities + t->entities_used, found, err))
            return false;
        t->entities_used += found->count;
        return true;
    }
    float *row = t->result.values + e->item * t->result.width;
    return t->order->task == TEXT_EMBED
               ? text_output_vector(&output, t->order, t->unpooled, t->scratch, row, err)
               : text_output_scores(&output, t->order, t->scratch, row, err);
}

static size_t scratch_size(const texts *t) {
    return (MAX(t->model->text.pooling_count, 1) + 1) * t->output_width * sizeof(float);
}

static size_t result_size(const texts *t) {
    return t->order->task == TEXT_ENTITIES
               ? t->order->count * sizeof(entity_list) + t->result.tokens * sizeof(text_entity)
               : t->order->count * t->result.width * sizeof(float);
}

static bool allocate_result(texts *t, error *err) {
    if (!(t->scratch = try_to_allocate(scratch_size(t), err))) return false;
    if (t->order->task != TEXT_ENTITIES)
        return (t->result.values = try_to_allocate(result_size(t), err));
    t->result.entities = xcalloc(t->order->count, sizeof(entity_list));
    return (t->entities = try_to_allocate(t->result.tokens * sizeof(text_entity), err));
}

static bool read_group(request *r, error *err) {
    texts *t = texts_of(r);
    if (t->done == 0 && !allocate_result(t, err)) return false;
    for (size_t n = 0; n < t->size; n++) {
        if (read_output(t, n, err)) continue;
        text_order_blame(t->order, t->entries[t->done + n].item, err);
        return false;
    }
    return true;
}

static void start_group(request *r);

static void end_group(request *r) {
    texts *t = texts_of(r);
    for (size_t n = 0; n < t->size; n++) {
        if (t->jobs[n] == r->job)
            job_free_outputs(r->job);
        else
            request_drop_job(t->jobs[n]);
    }
    t->done += t->size;
    if (t->done < t->order->count) {
        start_group(r);
        return;
    }
    free_all_but_result(t);
    t->next(r);
}

static void with_room(request *r) {
    const texts *t = texts_of(r);
    size_t cost = t->output_room / OUTPUT_BYTES_AT_NO_COST;
    /* To count its code points, even the part of a text that was cut off may be walked. */
    for (size_t n = 0; t->order->task == TEXT_ENTITIES && n < t->size; n++)
        cost += t->order->items[t->entries[t->done + n].item].first.size;
    request_do(r, cost, read_group, end_group);
}

/* Only a run shows for certain how wide the results are. */
static bool measure_result(texts *t, error *err) {
    text_output first;
    if (!open_output(t, 0, &first, err)) return false;
    t->output_width = first.width;
    t->result.width = text_output_result_width(&first, t->order->task);
    if (!text_order_check_width(t->order, t->model, t->result.width, err)) return false;
    t->result.width = text_order_kept_width(t->order, t->model, t->result.width);
    return result_size(t) <= t->model->options->max_output ||
           error_set(err, ERR_TOO_LARGE,
                     "the results would hold %zu bytes, which is over --max-output; send fewer "
                     "texts at a time",
                     result_size(t));
}

static void after_run(request *r) {
    texts *t = texts_of(r);
    size_t outputs = 0, more = 0;
    error err;
    if (t->done == 0) {
        if (!measure_result(t, &err)) {
            request_fail(r, &err);
            return;
        }
        more = result_size(t) + scratch_size(t);
    }
    for (size_t n = 0; n < t->size; n++)
        outputs += job_output_bytes(t->jobs[n]);
    more += outputs - MIN(outputs, t->output_room);
    t->output_room = MAX(t->output_room, outputs);
    request_await_room(r, request_charged(r) + more, with_room);
}

static void run_group(request *r) {
    texts *t = texts_of(r);
    request_run_jobs(r, t->jobs, t->size, after_run);
}

static bool feed_group(request *r, error *err) {
    (void)err;
    texts *t = texts_of(r);
    char *room = t->inputs;
    for (size_t n = 0; n < t->size; n++)
        room = text_feed(t->jobs[n], &t->entries[t->done + n].encoding, room);
    assert(room <= t->inputs + t->inputs_size);
    return true;
}

static size_t fed_length(const texts *t, size_t n) {
    return text_fed_length(&t->model->text, t->entries[n].encoding.count);
}

/* The request's own job goes first, since it has the place in the queue. */
static job *next_job(request *r, const texts *t) {
    if (t->done + t->size == 0) return r->job;
    job *j = request_add_job(r, r->model);
    j->continues = j->waits_in_turn = true;
    return j;
}

static void start_group(request *r) {
    texts *t = texts_of(r);
    size_t tokens = 0, most = MIN(t->most_texts, t->order->count - t->done);
    for (t->size = 0; t->size < most; t->size++) {
        size_t length = fed_length(t, t->done + t->size);
        if (tokens + length > t->most_tokens) break;
        tokens += length;
        t->jobs[t->size] = next_job(r, t);
    }
    request_do(r, COST_OF_A_TOKEN * tokens, feed_group, run_group);
}

static void size_groups(texts *t, const deployment *d) {
    const device *on = deployment_device(d);
    bool is_cpu = !on || device_is_cpu(on);
    size_t at_once = is_cpu ? t->model->options->threads : 0;
    LIST_EACH (&d->replicas, replica, link, each)
        at_once += !is_cpu;
    size_t rows = d->batching.on ? t->model->settings.max_batch : UNBATCHED_FOR_EACH;
    size_t tokens = at_once * (is_cpu ? TOKENS_FOR_EACH_CORE : TOKENS_FOR_A_GPU);
    t->most_texts = MIN(MIN(at_once * rows, MOST_IN_A_GROUP), t->order->count);
    t->most_tokens = MIN(MAX(tokens, fed_length(t, 0)), t->most_texts * fed_length(t, 0));
}

static void after_encoding(request *r) {
    texts *t = texts_of(r);
    error err;
    size_groups(t, &r->model->deployment);
    t->inputs_size = text_feed_size(t->model, t->most_texts, t->most_tokens);
    if (!request_charge(r, t->inputs_size + (t->most_texts - 1) * JOB_MEMORY, &err) ||
        !(t->inputs = shared_arena_alloc(t->arena, t->inputs_size, &err))) {
        request_fail(r, &err);
        return;
    }
    t->jobs = (job **)xcalloc(t->most_texts, sizeof(job *));
    start_group(r);
}

/* So a batch is hardly padded, and a text that is too much for the device fails early. */
static int longest_first(const void *a, const void *b) {
    const entry *x = a, *y = b;
    if (x->encoding.count != y->encoding.count)
        return x->encoding.count > y->encoding.count ? -1 : 1;
    return x->item < y->item ? -1 : 1;
}

/* A long query would otherwise be tokenized again for each document. */
static bool has_the_query(const text_order *order, const text_item *item) {
    bytes query = order->items->first;
    return item->second.data && item->first.data == query.data && item->first.size == query.size;
}

static bool encode_some(request *r, error *err) {
    texts *t = texts_of(r);
    if (t->encoded == 0 && t->prefix.size > 0 && !t->model->text.pools_prefix &&
        !text_count_prefix(r, t->prefix, &t->unpooled, err))
        return false;
    while (t->encoded < t->step_end) {
        entry *e = &t->entries[t->encoded];
        e->item = t->encoded++;
        const text_item *item = &t->order->items[e->item];
        piece_cache *query = has_the_query(t->order, item) ? &t->query : NULL;
        if (!text_encode(r, t->order, t->prefix, item, query, &e->encoding, err)) {
            if (err->kind != ERR_UNAVAILABLE) text_order_blame(t->order, e->item, err);
            return false;
        }
        t->result.tokens += e->encoding.count;
        t->result.truncated += e->encoding.truncated;
    }
    if (t->encoded == t->order->count) qsort(t->entries, t->encoded, sizeof(entry), longest_first);
    return true;
}

static void encode_next(request *r) {
    texts *t = texts_of(r);
    size_t cost = text_encode_plan_step(t->order, t->prefix, &t->step_end);
    request_do(r, cost, encode_some, t->step_end < t->order->count ? encode_next : after_encoding);
}

void texts_start(request *r, const text_order *order, request_step *next) {
    assert(order->count > 0 && order->count <= MOST_TEXTS);
    const model_info *m = &r->model->info;
    texts *t = request_attach(r, sizeof *t, free_texts);
    *t = (texts){.order = order, .model = m, .next = next, .arena = r->job->arena};
    error err;
    if (!text_order_check(order, m, &err) || !text_order_find_prefix(order, m, &t->prefix, &err) ||
        !request_charge(r, order->count * sizeof(entry), &err)) {
        request_fail(r, &err);
        return;
    }
    t->entries = xcalloc(order->count, sizeof(entry));
    encode_next(r);
}
