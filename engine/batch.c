#include "engine/batch.h"

#include <stdlib.h>

#include "base/best_score.h"
#include "base/clock.h"
#include "engine/value_view.h"
#include "engine/values.h"

/* Below this, copying an output costs less than arranging not to. */
#define WORTH_PLACING (32 * KIB)

struct batch {
    const engine *engine;
    tuner *tuner;
    executor *executor;
    session *session;
    const signature *signature;

    feed feed;
    bool wants_best;
    tensor *outputs; /* each has its place in the arena, once it has data */
    tensor *views;   /* what the model gave, wherever that lies */
    OrtValue **values;
    run_times times;
    bool shapes_mislead; /* an output once had another shape than the signature implies */
    buffer parts, scratch;
};

batch *batch_create(tuner *t) {
    session *s = executor_session(t->executor);
    size_t outputs = session_signature(s)->outputs.count;
    batch *b = xmalloc(sizeof *b);
    *b = (batch){.engine = t->engine,
                 .tuner = t,
                 .executor = t->executor,
                 .session = s,
                 .signature = session_signature(s),
                 .feed = {.inputs = xcalloc(session_signature(s)->inputs.count, sizeof(stack)),
                          .outputs = xcalloc(outputs, sizeof(size_t))},
                 .outputs = xcalloc(outputs, sizeof(tensor)),
                 .views = xcalloc(outputs, sizeof(tensor)),
                 .values = (OrtValue **)xcalloc(outputs, sizeof(OrtValue *))};
    return b;
}

void batch_destroy(batch *b) {
    free(b->feed.inputs);
    free(b->feed.outputs);
    free(b->outputs);
    free(b->views);
    free((void *)b->values);
    buffer_free(&b->parts);
    buffer_free(&b->scratch);
    free(b);
}

static const tensor_spec *output_spec(const batch *b, size_t i) {
    return &b->signature->outputs.items[b->feed.outputs[i]];
}

static bool fail_garbled(error *err) {
    return error_set(err, ERR_INTERNAL, "the runner got a garbled request");
}

static bool check_parts(const batch *b, const tensor *parts, size_t count, error *err) {
    const provider *p = b->engine->backend.provider;
    for (size_t i = 0; p->check_input && i < count; i++)
        if (!p->check_input(&parts[i], err)) return false;
    return true;
}

static bool read_request(batch *b, message *m, error *err) {
    const signature *s = b->signature;
    feed *f = &b->feed;
    message_free_spans(m, b->engine->outputs);
    f->output_count = message_get_below(m, s->outputs.count + 1);
    for (size_t i = 0; i < f->output_count; i++)
        f->outputs[i] = message_get_below(m, s->outputs.count);
    b->wants_best = message_get(m);

    size_t count = message_get(m);
    f->input_count = message_get_below(m, s->inputs.count + 1);
    tensor *parts = (tensor *)buffer_reserve(&b->parts, f->input_count * count * sizeof *parts);
    for (size_t i = 0; i < f->input_count; i++, parts += count) {
        size_t index = message_get_below(m, s->inputs.count);
        padding pad = {.axis = message_get_below(m, MAX_RANK)};
        pad.value = message_get(m);
        for (size_t p = 0; p < count; p++)
            message_get_tensor(m, b->engine->inputs, &parts[p]);
        if (m->bad || count == 0) return fail_garbled(err);
        f->inputs[i] = stack_of(index, parts, count, pad);
        if (!check_parts(b, parts, count, err))
            return error_within(err, "input '%s'", s->inputs.items[index].name);
    }
    return message_done(m) || fail_garbled(err);
}

/* The length that this run's inputs give to the axis called `name`, or DYNAMIC. */
static int64_t named_length(const batch *b, const char *name) {
    for (const stack *in = b->feed.inputs; *name && in < b->feed.inputs + b->feed.input_count;
         in++) {
        const tensor_spec *spec = &b->signature->inputs.items[in->index];
        for (size_t axis = 0; axis < spec->shape.rank; axis++)
            if (strcmp(spec->dim_names[axis], name) == 0) return in->whole.shape.dims[axis];
    }
    return DYNAMIC;
}

static bool predict_output(const batch *b, const tensor_spec *spec, tensor *out) {
    size_t count, index, guesses = 0;
    out->type = spec->type;
    out->shape = spec->shape;
    for (size_t axis = 0; axis < spec->shape.rank; axis++) {
        if (spec->shape.dims[axis] != DYNAMIC) continue;
        out->shape.dims[axis] = named_length(b, spec->dim_names[axis]);
        guesses++;
    }
    /* A copy from a device checks only the size, so two wrong guesses could pass for right. */
    if (guesses > 1 && !backend_is_cpu(&b->engine->backend)) return false;
    if (spec->presence != REQUIRED || !shape_count(&out->shape, &count)) return false;
    out->size = count * datatype_width(spec->type);

    /* For an input that is also an output, the library swaps values and leaves ours unwritten. */
    return out->size >= WORTH_PLACING &&
           !spec_find(&b->signature->inputs, bytes_of(spec->name), &index);
}

/* Has the model write large outputs straight into the arena. Returns whether there were any. */
static bool place_outputs(batch *b) {
    size_t total = 0;
    for (size_t i = 0; !b->shapes_mislead && !b->wants_best && i < b->feed.output_count; i++) {
        error ignored;
        tensor *t = &b->outputs[i];
        if (!predict_output(b, output_spec(b, i), t) ||
            t->size > b->engine->config.max_output - total)
            continue;
        total += t->size;
        t->data = shared_arena_alloc(b->engine->outputs, t->size, &ignored);
        if (t->data) value_wrap(&b->engine->backend.runtime, t, &b->values[i], &ignored);
    }
    return total > 0;
}

static void free_in_arena(const batch *b, const tensor *t) {
    shared_arena *a = b->engine->outputs;
    if (t->data) shared_arena_free(a, shared_arena_span(a, t->data, t->size));
}

static void discard_outputs(batch *b) {
    for (size_t i = 0; i < b->feed.output_count; i++) {
        ort->ReleaseValue(b->values[i]);
        free_in_arena(b, &b->outputs[i]);
        b->values[i] = NULL;
        b->outputs[i].data = NULL;
    }
}

static bool run_once(batch *b, error *err) {
    return executor_prepare(b->executor, err) &&
           session_run(b->session, &b->feed, b->values, &b->times, err);
}

/* The arena may be at its cap only because it is cut into free pieces that are each too small, and
 * nothing but the end of a run can make it give them back. */
static bool run_with_room(batch *b, error *err) {
    if (run_once(b, err)) return true;
    if (!ort_ran_out_of_memory(err)) return false;
    session_shrink_after_runs(b->session, true);
    bool ok = run_once(b, err);
    /* This one shrinks too, or a run that is too large would keep a GPU from every other model. */
    if (!ok) ok = run_once(b, err);
    session_shrink_after_runs(b->session, false);
    return ok;
}

static bool run_with_guesses(batch *b, error *err) {
    bool placed = place_outputs(b);
    if (run_with_room(b, err)) return true;
    if (!placed || ort_ran_out_of_memory(err)) return false;

    /* Axis names are only a model's word, and the failure may be that of our prediction. */
    discard_outputs(b);
    b->shapes_mislead = run_once(b, err);
    return b->shapes_mislead;
}

static bool check_total(const batch *b, size_t total, error *err) {
    size_t limit = b->engine->config.max_output;
    return total <= limit ||
           error_set(err, ERR_TOO_LARGE,
                     "the outputs hold %zu bytes or more, over the limit of %zu (--max-output)",
                     total, limit);
}

static bool collect_outputs(batch *b, error *err) {
    const engine *e = b->engine;
    size_t total = 0;
    for (size_t i = 0; i < b->feed.output_count; i++) {
        tensor *kept = &b->outputs[i], view = *kept;
        view.type = output_spec(b, i)->type;
        if (!kept->data && !value_view(&e->backend.runtime, b->values[i], &b->scratch, &view, err))
            return error_within(err, "output '%s'", output_spec(b, i)->name);
        b->views[i] = view;
        if (b->wants_best && datatype_is_float(view.type)) continue;
        if (!check_total(b, total += view.size, err)) return false;
        if (kept->data) continue;

        void *place = shared_arena_alloc(e->outputs, view.size, err);
        if (!place) return false;
        /* An empty tensor's data is NULL. */
        if (view.size > 0) memcpy(place, view.data, view.size);
        view.data = place;
        *kept = b->views[i] = view;
    }
    return true;
}

static bool run_plain(batch *b, error *err) {
    if (!run_with_guesses(b, err)) return false;
    uint64_t ran = clock_now();
    bool ok = collect_outputs(b, err);
    b->times.output += clock_now() - ran;
    if (ok) executor_note_answer(b->executor, &b->feed, b->views);
    return ok;
}

static bool run_tuned(batch *b, tuned_shape *tuned, run_path path, error *err) {
    size_t total = 0;
    for (size_t i = 0; i < b->feed.output_count; i++) {
        tensor *t = &b->outputs[i];
        *t = *binding_output(tuned->binding, b->feed.outputs[i]);
        if ((!b->wants_best && !check_total(b, total += t->size, err)) ||
            !(t->data = shared_arena_alloc(b->engine->outputs, t->size, err)))
            return false;
        b->views[i] = *t;
    }
    bool audits = path == PATH_CAPTURED && tuner_wants_audit(b->tuner, tuned);
    if (audits) executor_announce(b->executor, path);
    return binding_run(tuned->binding, path, &b->feed, b->outputs, &b->times, err) &&
           (!audits || tuner_audit(b->tuner, tuned, &b->feed, b->outputs, err));
}

/* Whatever goes wrong on a better path, a plain run has the last word. */
static bool run(batch *b, run_path *path, error *err) {
    run_path best = executor_ceiling(b->executor);
    tuned_shape *tuned = cache_find(executor_cache(b->executor), &b->feed);
    *path = PATH_PLAIN;
    if (!tuned) return run_plain(b, err);

    error why;
    run_path tried = binding_has_graph(tuned->binding) ? best : PATH_BOUND;
    if (run_tuned(b, tuned, tried, &why)) {
        *path = tried;
        return true;
    }
    discard_outputs(b);
    if (!run_plain(b, err)) return false;
    if (ort_may_work_later(&why)) return true;
    error_prepend(&why, "a %s run failed on a request", path_names[tried]);
    executor_drop(b->executor, tried, &why);
    return true;
}

static bool reduce_output(batch *b, size_t i, size_t *total, error *err) {
    tensor best;
    if (!best_scores_measure(&b->views[i], &best, err) || !check_total(b, *total += best.size, err))
        return false;
    best_score *place = shared_arena_alloc(b->engine->outputs, best.size, err);
    if (!place) return false;
    bool ok = best_scores_find(&b->views[i], place, err);
    free_in_arena(b, &b->outputs[i]);
    best.data = place;
    b->outputs[i] = best;
    return ok;
}

/* It comes last, since the checks of a path and of a session compare whole outputs. */
static bool reduce_outputs(batch *b, error *err) {
    uint64_t started = clock_now();
    size_t total = 0;
    for (size_t i = 0; i < b->feed.output_count; i++)
        if (!reduce_output(b, i, &total, err))
            return error_within(err, "output '%s'", output_spec(b, i)->name);
    b->times.output += clock_now() - started;
    return true;
}

static void write_done(batch *b, run_path path, buffer *reply) {
    binding_cache *cache = executor_cache(b->executor);
    bool may_tune = executor_ceiling(b->executor) > PATH_PLAIN;
    size_t size = 0;
    message_begin(reply, MSG_DONE);
    for (size_t i = 0; i < b->feed.output_count; i++) {
        message_put_tensor(reply, b->engine->outputs, &b->outputs[i]);
        size += b->views[i].size;
        b->outputs[i].data = NULL; /* the front's now, until it releases it */
    }
    if (may_tune) cache_note_run(cache, &b->feed, size);
    buffer_append(reply, &b->times, sizeof b->times);
    message_put(reply, path);
    message_put(reply, (may_tune && cache_wanted(cache)) || executor_wants_renewal(b->executor));
}

bool batch_run(batch *b, message *request, buffer *reply, error *err) {
    run_path path;
    b->times = (run_times){0};
    bool ok = read_request(b, request, err) && run(b, &path, err) &&
              (!b->wants_best || reduce_outputs(b, err));
    if (ok) write_done(b, path, reply);
    discard_outputs(b);
    if (b->scratch.capacity > MIB) buffer_free(&b->scratch);
    return ok;
}
