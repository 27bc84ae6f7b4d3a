#include "server/optimize/samples.h"

#include <stdlib.h>

#include "base/clock.h"
#include "server/optimize/pass.h"
#include "server/tasks/vision/canvas.h"

/* A search runs them many times over. */
#define LONGEST_FEEDING (60 * SECOND)
enum { KEPT_HOWEVER_SLOW = 24, MOST_WARNINGS = 10, MOST_MADE_UP = 24 };
enum { USUAL_SIDE = 224, USUAL_TOKENS = 64 };

const char *const sample_kind_names[] = {[SAMPLES_PHOTOS] = "photos",
                                         [SAMPLES_TEXTS] = "texts",
                                         [SAMPLES_REQUESTS] = "requests",
                                         [SAMPLES_MADE_UP] = "made-up inputs"};

void sample_list_add(sample_list *l, sample_origin origin) {
    if ((l->count & (l->count - 1)) == 0)
        l->items = xrealloc(l->items, MAX(2 * l->count, 1), sizeof origin);
    l->items[l->count++] = origin;
}

void sample_list_free(sample_list *l) {
    for (size_t i = 0; i < l->count; i++) {
        free(l->items[i].name);
        free(l->items[i].text);
        free(l->items[i].document);
    }
    free(l->items);
    *l = (sample_list){0};
}

/* Files are often sorted by class or by date. The seed is fixed, so that a rerun gives the same. */
static void shuffle(sample_list *l) {
    unsigned short seed[3] = {0x330e, 17, 5};
    for (size_t left = l->count; left > 1; left--) {
        sample_origin *chosen = &l->items[(size_t)(erand48(seed) * (double)left)], moved = *chosen;
        *chosen = l->items[left - 1];
        l->items[left - 1] = moved;
    }
}

typedef struct first_pass {
    pass pass;
    sample_set *set;
    uint64_t began_at;
    size_t held, good;
} first_pass;

static first_pass *first_pass_of(const request *r) {
    return CONTAINER_OF(pass_of(r), first_pass, pass);
}

static fed_sample *sample_of(const request *r) {
    return first_pass_of(r)->set->items[pass_index(r)];
}

static void keep(request *r) {
    first_pass *p = first_pass_of(r);
    fed_sample *s = sample_of(r);
    s->is_good = true;
    p->good++;
    p->held += s->job.bytes + answer_size(&s->answer);
    if (p->held > r->job->model->options->queue_bytes)
        p->set->limited = "more would not fit in --queue-bytes";
    else if (p->good >= KEPT_HOWEVER_SLOW && clock_now() - p->began_at > LONGEST_FEEDING)
        p->set->limited = "more would take over a minute to run";
    p->pass.has_enough = p->set->limited;
    pass_succeed(r);
}

static bool read_answer(request *r, error *err) {
    fed_sample *s = sample_of(r);
    return answer_read(r, r->job->model, &s->facts, &s->answer, err);
}

static void after_run(request *r) {
    request_do(r, ALWAYS_HEAVY, read_answer, keep);
}

static void after_feeding(request *r) {
    fed_sample *s = sample_of(r);
    job_move_inputs(r->job, &s->job);
    answer_want_outputs(&s->job, s->facts.kind);
    r->job->output_count = 0; /* whatever a request has asked for */
    request_release_pixels(r);
    pass_run_like(r, &s->job, after_run);
}

static void start_feeding(request *r) {
    const sample_set *set = first_pass_of(r)->set;
    fed_sample *s = set->items[pass_index(r)] = xcalloc(1, sizeof *s);
    job_init(&s->job, r->job->model, r->job->arena, NULL);
    s->name = set->list.items[pass_index(r)].name;
    s->facts.kind = set->list.kind;
    feeding_start(r, &set->list.items[pass_index(r)], &s->facts, after_feeding);
}

static bool skip_bad_sample(pass *p, size_t index, const error *err) {
    sample_set *s = CONTAINER_OF(p, first_pass, pass)->set;
    const char *name = s->list.items[index].name;
    if (err->kind == ERR_INTERNAL || err->kind == ERR_UNAVAILABLE) return false;
    pairs_set(&s->bad, bytes_of(name), bytes_of(err->text));
    if (s->list.kind != SAMPLES_MADE_UP && s->bad.count <= MOST_WARNINGS) {
        progress_clear();
        log_warning("skipping the sample %s: %s", name, err->text);
    }
    return true;
}

static void destroy_sample(fed_sample *s) {
    job_free(&s->job);
    encoding_free(&s->facts.tokens);
    answer_free(&s->answer);
    free(s);
}

static bool has_same_inputs(const job *a, const job *b) {
    bool same = a->input_count == b->input_count;
    for (size_t i = 0; same && i < a->input_count; i++) {
        const tensor *x = &a->inputs[i].tensor, *y = &b->inputs[i].tensor;
        same =
            shape_equal(&x->shape, &y->shape, 0) && bytes_equal(tensor_bytes(x), tensor_bytes(y));
    }
    return same;
}

/* A sample that was held back must not have a copy among those that calibrate. */
static void keep_good_ones_once(sample_set *s, size_t tried) {
    s->count = 0;
    for (size_t i = 0; i < tried; i++) {
        fed_sample *each = s->items[i];
        bool is_repeat = false;
        for (size_t n = 0; each->is_good && !is_repeat && n < s->count; n++)
            is_repeat = has_same_inputs(&each->job, &s->items[n]->job);
        s->repeats += is_repeat;
        if (each->is_good && !is_repeat)
            s->items[s->count++] = each;
        else
            destroy_sample(each);
    }
}

static bool feed_list(sample_set *s, size_t most, const char *label, error *err) {
    first_pass p = {{s->core, s->model, MIN(s->list.count, most), .label = label,
                     .start = start_feeding, .tolerates = skip_bad_sample},
                    s,
                    .began_at = clock_now()};
    shuffle(&s->list);
    s->items = (fed_sample **)xcalloc(p.pass.count, sizeof(fed_sample *));
    bool ok = pass_run(&p.pass, err);
    keep_good_ones_once(s, p.pass.begun);
    if (p.pass.begun == p.pass.count)
        s->limited = p.pass.count < s->list.count ? "that is the most that are used" : NULL;
    return ok && (p.good > s->bad.count ||
                  error_set(err, ERR_INVALID, "%zu of %zu samples cannot be used, such as %s: %s",
                            s->bad.count, p.pass.begun, s->bad.keys[0], s->bad.values[0]));
}

/* A mask or a token type takes nothing above 1, and is seldom the first. */
static size_t varied_input(const model_info *m) {
    if (m->text.takes_text) return m->text.ids;
    for (size_t i = 0; i < m->signature.inputs.count; i++)
        if (datatype_is_integer(m->signature.inputs.items[i].type)) return i;
    return NO_INPUT;
}

static bool feed_made_up(sample_set *s, size_t most, int64_t length, error *err) {
    samples_free(s);
    s->list.kind = SAMPLES_MADE_UP;
    for (unsigned n = 0; n < MIN(most, MOST_MADE_UP); n++) {
        /* Of each six kinds, the first two lie in 0..1 and -1..1, as real inputs mostly do. */
        sample how = {1, length, .kind = 1 + n / 2 * 6 + n % 2,
                      .varied = varied_input(&s->model->info)};
        sample_list_add(&s->list, (sample_origin){xasprintf("number %u", n + 1), .made_up = how});
    }
    return feed_list(s, most, NULL, err);
}

/* The trial runs' length is as short as may be, and so says little of where time goes. */
static int64_t usual_length(const model_info *m) {
    if (m->text.takes_text) return (int64_t)MIN(m->text.max_tokens, USUAL_TOKENS);
    if (m->recipe.takes_images) return canvas_for(m, (image_size){USUAL_SIDE, USUAL_SIDE}).width;
    return m->sample_length;
}

bool samples_feed(sample_set *s, size_t most, const char *label, error *err) {
    const model_info *m = &s->model->info;
    if (s->list.count > 0) return feed_list(s, most, label, err);
    const int64_t lengths[] = {usual_length(m), m->sample_length};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        if (lengths[i] == 0) continue;
        if (feed_made_up(s, most, lengths[i], err)) return true;
        if (err->kind != ERR_INVALID) return false;
    }
    return error_set(err, ERR_INVALID, "it fails on made-up inputs; name real ones with --samples");
}

void samples_free(sample_set *s) {
    for (size_t i = 0; i < s->count; i++)
        destroy_sample(s->items[i]);
    free((void *)s->items);
    sample_list_free(&s->list);
    pairs_free(&s->bad);
    *s = (sample_set){.core = s->core, .model = s->model};
}
