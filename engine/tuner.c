#include "engine/tuner.h"

#include <stdlib.h>

#include "base/agree.h"
#include "base/clock.h"

/* The first example is the one that a graph is captured with. */
enum { LEAST_EXAMPLES = 3, MOST_EXAMPLES = 6 };
/* Fewer than the cache holds, so that new shapes can still be bound. */
enum { MOST_GRAPHS = 12, MOST_AUDITS = 3 };
enum { MOST_TIMING_ROUNDS = 12, PERCENT_TO_BEAT = 97 };
#define TIMING_BUDGET (300 * MILLISECOND)

/* The work on one shape. */
typedef struct trial {
    tuner *tuner;
    session *session;
    const signature *signature;
    example *examples[MOST_EXAMPLES];
    size_t count;
    binding *binding;
    bool is_repeatable;
    error why; /* its path is no better */
} trial;

tuner tuner_of(const engine *e, executor *x) {
    return (tuner){.engine = e, .executor = x, .varied = EVERY_INPUT};
}

static bool give_up(trial *t, run_path path) {
    executor_drop(t->tuner->executor, path, &t->why);
    return false;
}

static bool check_types(const spec_list *specs, const char *kind, error *err) {
    for (const tensor_spec *spec = specs->items; spec < specs->items + specs->count; spec++)
        if (spec->type == TYPE_BYTES && spec->presence == REQUIRED)
            return error_set(err, ERR_UNSUPPORTED, "%s '%s' is not a tensor of numbers", kind,
                             spec->name);
    return true;
}

static size_t size_of(const example *x) {
    size_t size = feed_size(&x->feed);
    for (size_t i = 0; i < x->feed.output_count; i++)
        size += x->answer[i].size;
    return size;
}

static bool add_example(trial *t, const shape *shapes) {
    executor *x = t->tuner->executor;
    sample how = {.kind = (unsigned)t->count + 1, .varied = t->tuner->varied, .with_zeros = true};
    example *made = example_make_up(t->signature, shapes, how, &t->why);
    if (made && executor_prepare(x, &t->why) &&
        example_run(made, t->tuner->engine, t->session, &t->why)) {
        executor_note_answer(x, &made->feed, made->answer);
        t->examples[t->count++] = made;
        return true;
    }
    example_destroy(made);
    if (t->why.kind != ERR_INVALID || t->tuner->varied == NO_INPUT)
        return error_within(&t->why, "it fails on made-up inputs");
    /* Some integer inputs, such as a token's type, take nothing above 1. */
    t->tuner->varied = NO_INPUT;
    return add_example(t, shapes);
}

static bool varies(const trial *t, size_t i, bool is_input) {
    const example *first = t->examples[0];
    for (size_t n = 1; n < t->count; n++) {
        const example *other = t->examples[n];
        if (!tensors_agree(is_input ? &first->inputs[i] : &first->answer[i],
                           is_input ? &other->inputs[i] : &other->answer[i], false, ROUNDING_DEEP))
            return true;
    }
    return false;
}

/* What is the same in every example could be stale, and no one would know. */
static bool check_variety(const trial *t, error *err) {
    const feed *f = &t->examples[0]->feed;
    for (size_t i = 0; i < f->output_count; i++)
        if (!varies(t, i, false))
            return error_set(err, ERR_UNSUPPORTED,
                             "made-up inputs all give one '%s', which proves nothing",
                             t->signature->outputs.items[i].name);
    for (size_t i = 0; i < f->input_count; i++)
        if (!varies(t, i, true))
            return error_set(err, ERR_UNSUPPORTED, "input '%s' could not be varied",
                             t->signature->inputs.items[f->inputs[i].index].name);
    return true;
}

/* A binding has no use for a shape that the values decide, and a device has no empty buffers. */
static bool check_shapes(trial *t) {
    const example *first = t->examples[0], *last = t->examples[t->count - 1];
    for (size_t i = 0; i < first->feed.output_count; i++) {
        const char *name = t->signature->outputs.items[i].name;
        if (!shape_equal(&first->answer[i].shape, &last->answer[i].shape, 0)) {
            error_format(&t->why, ERR_UNSUPPORTED, "the inputs' values decide the shape of '%s'",
                         name);
            return give_up(t, PATH_BOUND);
        }
        if (first->answer[i].size == 0)
            return error_set(&t->why, ERR_UNSUPPORTED, "made-up inputs leave '%s' empty", name);
    }
    for (size_t i = 0; i < first->feed.input_count; i++)
        if (first->inputs[i].size == 0)
            return error_set(&t->why, ERR_UNSUPPORTED, "an input is empty");
    return true;
}

static bool gather_examples(trial *t, const shape *shapes) {
    binding_cache *cache = executor_cache(t->tuner->executor);
    if (!add_example(t, shapes) || !(cache_find(cache, &t->examples[0]->feed) ||
                                     cache_has_room(cache, size_of(t->examples[0]), &t->why)))
        return false;
    while (t->count < LEAST_EXAMPLES ||
           (t->count < MOST_EXAMPLES && !check_variety(t, &(error){0})))
        if (!add_example(t, shapes) || !check_shapes(t)) return false;
    return true;
}

/* Returns how long the run took, or 0 if it failed or was wrong. */
static uint64_t try_path(trial *t, run_path path, const example *x) {
    size_t count = x->feed.output_count;
    tensor *outputs = xcalloc(count, sizeof *outputs);
    for (size_t i = 0; i < count; i++) {
        outputs[i] = x->answer[i];
        outputs[i].data = xmalloc(outputs[i].size);
    }
    run_times times = {0};
    bool ok = binding_run(t->binding, path, &x->feed, outputs, &times, &t->why) &&
              example_check(x, t->signature, outputs, &t->why);
    if (ok && t->is_repeatable && !example_check_bits(x, t->signature, outputs, &t->why)) {
        ok = path == PATH_BOUND;
        t->is_repeatable = false;
    }
    for (size_t i = 0; i < count; i++)
        free((void *)outputs[i].data);
    free(outputs);
    return ok ? times.input + times.run + times.output + 1 : 0;
}

/* The first example comes last, so that no run finds its answer already there. */
static bool try_examples(trial *t, run_path path) {
    for (size_t n = 1; n <= t->count; n++)
        if (!try_path(t, path, t->examples[n % t->count])) return false;
    return true;
}

static tuned_shape *prove_bound(trial *t) {
    const engine *e = t->tuner->engine;
    binding_cache *cache = executor_cache(t->tuner->executor);
    tuned_shape *tuned = cache_find(cache, &t->examples[0]->feed);
    if (tuned) {
        t->binding = tuned->binding;
        t->is_repeatable = tuned->is_repeatable;
        return tuned;
    }
    if (!cache_has_room(cache, size_of(t->examples[0]), &t->why)) return NULL;
    t->is_repeatable = true;
    if (backend_open_copier(&e->backend, &t->why) &&
        (t->binding = binding_create(e, t->session, t->examples[0], &t->why)) &&
        try_examples(t, PATH_BOUND)) {
        tuned = cache_add(cache, t->binding, size_of(t->examples[0]));
        tuned->is_repeatable = t->is_repeatable;
        return tuned;
    }

    binding_destroy(t->binding);
    bool passes = ort_may_work_later(&t->why);
    error_prepend(&t->why, "device buffers failed");
    if (!passes) give_up(t, PATH_BOUND);
    return NULL;
}

/* Taking turns, and each at its best, since others share the device. */
static bool check_speed(trial *t) {
    uint64_t bound = UINT64_MAX, captured = UINT64_MAX, until = clock_now() + TIMING_BUDGET;
    for (size_t round = 0; round < 2 || (round < MOST_TIMING_ROUNDS && clock_now() < until);
         round++) {
        const example *x = t->examples[round % t->count];
        uint64_t ordinary = try_path(t, PATH_BOUND, x),
                 replay =
                     ordinary ? try_path(t, PATH_CAPTURED, t->examples[(round + 1) % t->count]) : 0;
        if (!replay) return error_within(&t->why, "a replay failed");
        bound = MIN(bound, ordinary);
        captured = MIN(captured, replay);
    }
    return captured * 100 < bound * PERCENT_TO_BEAT ||
           error_set(
               &t->why, ERR_UNSUPPORTED,
               "a replay is no faster (%.2f ms against %.2f); --graph-capture on would use it",
               1e3 * clock_seconds(captured), 1e3 * clock_seconds(bound));
}

/* A plain run comes between, since it reuses memory that a graph may wrongly rely on. */
static bool check_replays(trial *t) {
    return (example_run(t->examples[0], t->tuner->engine, t->session, &t->why) &&
            try_examples(t, PATH_CAPTURED)) ||
           error_within(&t->why, "a replay was stale or failed");
}

static bool prove_captured(trial *t, tuned_shape *tuned, bool must_be_faster) {
    executor *x = t->tuner->executor;
    tuned->retry_at = 0;
    if (binding_has_graph(t->binding)) return true;
    if (!binding_check_capturable(t->binding, &t->why)) return give_up(t, PATH_CAPTURED);
    if (session_graph_count(t->session) >= MOST_GRAPHS)
        return error_set(&t->why, ERR_TOO_LARGE, "it has %d graphs already", MOST_GRAPHS);
    if (!check_variety(t, &t->why)) return false;

    executor_announce(x, PATH_CAPTURED);
    if (binding_capture(t->binding, &t->examples[0]->feed, &t->why))
        return (check_replays(t) && (!must_be_faster || check_speed(t))) ||
               give_up(t, PATH_CAPTURED);
    error_prepend(&t->why, "the capture failed");
    if (t->why.kind != ERR_UNAVAILABLE) return give_up(t, PATH_CAPTURED);
    cache_retry_later(executor_cache(x), tuned);
    return false;
}

static run_path prove(trial *t, const shape *shapes, bool must_be_faster) {
    executor *x = t->tuner->executor;
    if (!check_types(&t->signature->inputs, "input", &t->why) ||
        !check_types(&t->signature->outputs, "output", &t->why)) {
        give_up(t, PATH_BOUND);
        return PATH_PLAIN;
    }
    executor_announce(x, PATH_BOUND);
    tuned_shape *tuned = gather_examples(t, shapes) ? prove_bound(t) : NULL;
    if (!tuned) return PATH_PLAIN;
    *t->why.text = '\0';
    return executor_ceiling(x) == PATH_CAPTURED && prove_captured(t, tuned, must_be_faster)
               ? PATH_CAPTURED
               : PATH_BOUND;
}

/* Returns PATH_COUNT if there was nothing to tune. */
static run_path tune(trial *t, sample how, bool must_be_faster) {
    binding_cache *cache = executor_cache(t->tuner->executor);
    const spec_list *inputs = &t->signature->inputs;
    if (executor_ceiling(t->tuner->executor) == PATH_PLAIN) return PATH_COUNT;
    if (how.rows == 0) {
        if (!cache_wanted(cache)) return PATH_COUNT;
        run_path path = prove(t, cache_wanted(cache), must_be_faster);
        cache_answer_wanted(cache, path == PATH_PLAIN && t->why.kind != ERR_UNAVAILABLE);
        return path;
    }
    shape *shapes = xcalloc(inputs->count, sizeof *shapes), *next = shapes;
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].presence == REQUIRED) *next++ = sample_shape(&inputs->items[i], how);
    run_path path = prove(t, shapes, must_be_faster);
    free(shapes);
    return path;
}

static bool renew_if_wanted(executor *x) {
    return !executor_failure(x) && (!executor_wants_renewal(x) || executor_renew(x, &(error){0}));
}

bool tuner_tune(tuner *owner, message *order, buffer *reply) {
    bool must_be_faster = message_get(order);
    sample how = {.rows = (int64_t)message_get(order)};
    how.length = (int64_t)message_get(order);
    if (!message_done(order)) return false;

    session *s = executor_session(owner->executor);
    trial t = {.tuner = owner, .session = s, .signature = session_signature(s)};
    run_path path = renew_if_wanted(owner->executor) ? tune(&t, how, must_be_faster) : PATH_COUNT;
    while (t.count > 0)
        example_destroy(t.examples[--t.count]);
    /* Now, so that a session whose capture has failed never runs a request. */
    renew_if_wanted(owner->executor);

    message_begin(reply, MSG_TUNED);
    message_put(reply, path);
    message_put_text(reply, path < PATH_CAPTURED ? t.why.text : "");
    return true;
}

bool tuner_wants_audit(const tuner *t, const tuned_shape *tuned) {
    /* Only a run that was no replay can have disturbed it since. */
    return tuned->audits < MOST_AUDITS &&
           tuned->audited_at != session_run_count(executor_session(t->executor));
}

bool tuner_audit(tuner *t, tuned_shape *tuned, const feed *f, const tensor *outputs, error *err) {
    session *s = executor_session(t->executor);
    example *real = example_copy(f);
    bool ok =
        example_run(real, t->engine, s, err) &&
        example_check(real, session_signature(s), outputs, err) &&
        (!tuned->is_repeatable || example_check_bits(real, session_signature(s), outputs, err));
    example_destroy(real);
    tuned->audits += ok;
    tuned->audited_at = ok ? session_run_count(s) : 0;
    return ok;
}
