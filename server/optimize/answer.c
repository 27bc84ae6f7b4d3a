#include "server/optimize/answer.h"

#include <math.h>
#include <stdlib.h>

#include "server/tasks/text/entities.h"

/* A map has no more detail than the model's canvas, however large the photo is. */
enum { LONGEST_MAP_SIDE = 512 };
/* Of the threshold: an object that scores this much is still there to be matched. */
#define NEAR_MISS 0.8

static image_task photo_task(const model_info *m) {
    return m->recipe.takes_images && m->recipe.problem.kind == ERR_NONE ? m->settings.image.task
                                                                        : TASK_AUTO;
}

answer_form answer_form_of(const model_info *m, sample_kind kind) {
    static const answer_form of_photos[TASK_COUNT] = {
        [TASK_AUTO] = ANSWER_TENSORS,      [TASK_CUTOUT] = ANSWER_MAP,
        [TASK_MASK] = ANSWER_MAP,          [TASK_CLASSIFY] = ANSWER_CLASSES,
        [TASK_DETECT] = ANSWER_OBJECTS,    [TASK_SEGMENT] = ANSWER_MAP,
        [TASK_EMBED] = ANSWER_VECTOR,      [TASK_DEPTH] = ANSWER_DEPTHS,
        [TASK_TRANSFORM] = ANSWER_PICTURE, [TASK_OCR] = ANSWER_LINE};
    static const answer_form of_texts[TEXT_TASK_COUNT] = {[TEXT_EMBED] = ANSWER_VECTOR,
                                                          [TEXT_CLASSIFY] = ANSWER_CLASSES,
                                                          [TEXT_ENTITIES] = ANSWER_ENTITIES,
                                                          [TEXT_RERANK] = ANSWER_RELEVANCE};
    if (kind == SAMPLES_PHOTOS) return of_photos[photo_task(m)];
    if (kind == SAMPLES_TEXTS) return of_texts[m->text.task];
    /* Of all tasks, only this one is read without knowing what became the tensors. */
    bool classifies =
        m->text.takes_text ? m->text.task == TEXT_CLASSIFY : photo_task(m) == TASK_CLASSIFY;
    return kind == SAMPLES_REQUESTS && classifies ? ANSWER_CLASSES : ANSWER_TENSORS;
}

void answer_want_outputs(job *j, sample_kind kind) {
    const model_info *m = j->model;
    if (answer_form_of(m, kind) == ANSWER_TENSORS)
        job_want_all_outputs(j);
    else if (m->text.takes_text && kind != SAMPLES_PHOTOS)
        job_want_output(j, m->text.output);
    else
        result_want_outputs(j, photo_task(m), &(photo_options){.masks = true});
}

static void add_tensor(answer *a, const tensor *t) {
    a->tensors = xrealloc(a->tensors, a->count + 1, sizeof *t);
    a->tensors[a->count] = *t;
    void *copy = xmalloc(MAX(t->size, 1));
    a->tensors[a->count++].data = t->size > 0 ? memcpy(copy, t->data, t->size) : copy;
}

static void add_list(answer *a, datatype type, bytes data) {
    shape flat = {1, {(int64_t)(data.size / datatype_width(type))}};
    add_tensor(a, &(tensor){type, flat, data.data, data.size});
}

/* In the order in which they stand. */
static void gather_numbers(json_t *value, buffer *out) {
    if (json_is_number(value))
        buffer_append(out, &(double){json_number_value(value)}, sizeof(double));
    for (size_t i = 0; i < json_array_size(value); i++)
        gather_numbers(json_array_get(value, i), out);
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        gather_numbers(json_object_iter_value(at), out);
}

static void add_numbers_of(answer *a, const tensor *texts) {
    buffer numbers = {0};
    for (bytes rest = tensor_bytes(texts), text; tensor_take_string(&rest, &text);) {
        json_t *value = json_loadb(text.data, text.size, JSON_DECODE_ANY, NULL);
        gather_numbers(value, &numbers);
        json_decref(value);
    }
    add_list(a, TYPE_FP64, buffer_view(&numbers));
    buffer_free(&numbers);
}

static void read_tensors(const job *j, answer *out) {
    for (size_t i = 0; i < j->output_count; i++) {
        if (j->model->signature.outputs.items[j->wanted[i]].as_json)
            add_numbers_of(out, &j->outputs[i]);
        else
            add_tensor(out, &j->outputs[i]);
    }
}

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static double threshold_of(const model_info *m) {
    const number_list *given = &m->settings.image.threshold;
    return given->count > 0 ? given->values[0] : 0.5;
}

static number_span gather_detail(const json_t *object, const char *key, buffer *numbers) {
    size_t first = numbers->size / sizeof(double);
    gather_numbers(json_object_get(object, key), numbers);
    return (number_span){first, numbers->size / sizeof(double) - first};
}

static void add_objects(answer *a, const json_t *objects, double threshold) {
    buffer found = {0}, details = {0};
    for (size_t i = 0; i < json_array_size(objects); i++) {
        const json_t *object = json_array_get(objects, i);
        found_item f = {.score = number_at(object, "score"),
                        .class_id = (uint64_t)number_at(object, "index")};
        f.is_reported = f.score > threshold;
        for (size_t n = 0; n < 4; n++)
            f.box[n] = json_number_value(json_array_get(json_object_get(object, "box"), n));
        f.polygon = gather_detail(object, "polygon", &details);
        f.keypoints = gather_detail(object, "keypoints", &details);
        f.mask = gather_detail(json_object_get(object, "mask"), "counts", &details);
        buffer_append(&found, &f, sizeof f);
    }
    add_list(a, TYPE_UINT8, buffer_view(&found));
    add_list(a, TYPE_FP64, buffer_view(&details));
    buffer_free(&found);
    buffer_free(&details);
}

static void add_two_classes(answer *a, const json_t *best) {
    double scores[2], score = number_at(best, "score");
    bool is_second = number_at(best, "index") > 0;
    scores[is_second] = score;
    scores[!is_second] = 1 - score;
    add_list(a, TYPE_FP64, (bytes){(const char *)scores, sizeof scores});
}

static void add_reply(answer *a, const model_info *m, json_t *reply) {
    buffer numbers = {0};
    const json_t *text = json_object_get(reply, "text");
    switch (photo_task(m)) {
        case TASK_DETECT: add_objects(a, json_object_get(reply, "objects"), threshold_of(m)); break;
        case TASK_CLASSIFY:
            add_two_classes(a, json_array_get(json_object_get(reply, "classes"), 0));
            break;
        case TASK_OCR:
            add_list(a, TYPE_UINT8, (bytes){json_string_value(text), json_string_length(text)});
            break;
        default: gather_numbers(reply, &numbers); add_list(a, TYPE_FP64, buffer_view(&numbers));
    }
    buffer_free(&numbers);
}

static bool read_reply(const photo_run *run, answer *out, error *err) {
    result made = {0};
    json_t *reply = NULL;
    bool ok = result_make(photo_task(run->model), run, &made, err) &&
              ((reply = json_loadb(made.data.data, made.data.size, JSON_ALLOW_NUL, NULL)) ||
               error_set(err, ERR_INVALID, "the model gave values that are not finite"));
    if (ok) add_reply(out, run->model, reply);
    json_decref(reply);
    buffer_free(&made.data);
    return ok;
}

static bool read_map(photo_run run, answer *out, error *err) {
    uint32_t longest = MAX(run.size.width, run.size.height);
    uint32_t step = (longest + LONGEST_MAP_SIDE - 1) / LONGEST_MAP_SIDE;
    run.size = (image_size){MAX(run.size.width / step, 1), MAX(run.size.height / step, 1)};
    run.outputs = result_finest_map(&run);
    image classes = {0};
    bool ok = result_read_classes(&run, &classes, err);
    if (ok) add_list(out, TYPE_UINT8, (bytes){(const char *)classes.pixels, image_area(&classes)});
    image_free(&classes);
    return ok;
}

static bool read_photo(request *r, const model_info *m, const sample_facts *facts, answer *out,
                       error *err) {
    answer_form form = answer_form_of(m, SAMPLES_PHOTOS);
    photo_options asked = {.masks = true};
    if (form == ANSWER_OBJECTS) asked.threshold = (number_list){1, {NEAR_MISS * threshold_of(m)}};
    photo_run run = {.model = m,
                     .options = &asked,
                     .size = facts->photo,
                     .canvas = facts->canvas,
                     .outputs = r->job->outputs,
                     .threads = 1,
                     .request = r};
    size_t count = tensor_count(run.outputs);
    if (form == ANSWER_MAP) return read_map(run, out, err);
    if (form == ANSWER_DEPTHS || form == ANSWER_PICTURE) {
        add_tensor(out, form == ANSWER_DEPTHS ? result_finest_map(&run) : run.outputs);
        return true;
    }
    bool has_reply = form != ANSWER_CLASSES || (count == 1 && m->settings.labels.count == 2);
    if (has_reply && !read_reply(&run, out, err)) return false;
    if (!has_reply || form == ANSWER_LINE) add_tensor(out, run.outputs);
    return true;
}

/* FNV-1a. */
static uint64_t id_of(bytes label) {
    uint64_t id = 0xcbf29ce484222325;
    for (size_t i = 0; i < label.size; i++)
        id = (id ^ (uint8_t)label.data[i]) * 0x100000001b3;
    return id;
}

static bool read_entities(const text_output *o, const sample_facts *facts, float *scratch,
                          answer *out, error *err) {
    text_entity *room = xcalloc(facts->tokens.count, sizeof *room);
    entity_list all = {0};
    buffer found = {0};
    bool ok = entities_find(&(tagged_text){facts->text, facts->prefix_size, &facts->tokens, o},
                            scratch, room, &all, err);
    for (size_t i = 0; ok && i < all.count; i++) {
        const text_entity *e = &all.items[i];
        found_item f = {{(double)e->start, 0, (double)e->end, 1},
                        e->score,
                        id_of(e->label),
                        .is_reported = true};
        buffer_append(&found, &f, sizeof f);
    }
    add_list(out, TYPE_UINT8, buffer_view(&found));
    buffer_free(&found);
    free(room);
    return ok;
}

static bool read_text(const tensor *t, const model_info *m, const sample_facts *facts, answer *out,
                      error *err) {
    text_order order = {.task = m->text.task, .raw_scores = true};
    text_output o;
    if (!text_output_open(m, order.task, t, facts->tokens.count, &o, err)) return false;
    size_t width = text_output_result_width(&o, order.task);
    float *values = xcalloc(2 * width + o.width, sizeof *values), *scratch = values + width;
    bool ok;
    if (order.task == TEXT_ENTITIES) {
        ok = read_entities(&o, facts, scratch, out, err);
    } else {
        ok = order.task == TEXT_EMBED
                 ? text_output_vector(&o, &order, facts->unpooled, scratch, values, err)
                 : text_output_scores(&o, &order, scratch, values, err);
        size_t kept = text_order_kept_width(&order, m, width);
        add_list(out, TYPE_FP32, (bytes){(const char *)values, kept * sizeof *values});
    }
    free(values);
    return ok;
}

/* A task would make something of these all the same, such as an empty mask. */
static bool check_numbers(const job *j, error *err) {
    const tensor *t = j->outputs;
    if (t->type == TYPE_BYTES) return error_set(err, ERR_INVALID, "the model gave no numbers");
    for (size_t i = 0, count = j->wants_best ? 0 : tensor_count(t); i < count; i++)
        if (isnan(tensor_number(t, i))) return error_set(err, ERR_INVALID, "the model gave NaN");
    return true;
}

bool answer_read(request *r, const model_info *m, const sample_facts *facts, answer *out,
                 error *err) {
    answer_form form = answer_form_of(m, facts->kind);
    if (form != ANSWER_TENSORS && form != ANSWER_OBJECTS && !check_numbers(r->job, err))
        return false;
    if (facts->kind == SAMPLES_TEXTS) return read_text(r->job->outputs, m, facts, out, err);
    if (facts->kind == SAMPLES_PHOTOS && form != ANSWER_TENSORS)
        return read_photo(r, m, facts, out, err);
    read_tensors(r->job, out);
    return true;
}

size_t answer_size(const answer *a) {
    size_t size = 0;
    for (size_t i = 0; i < a->count; i++)
        size += a->tensors[i].size;
    return size;
}

void answer_free(answer *a) {
    for (size_t i = 0; i < a->count; i++)
        free((void *)a->tensors[i].data);
    free(a->tensors);
    *a = (answer){0};
}
