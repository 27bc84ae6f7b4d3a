#include "engine/batch.h"

#include <stdlib.h>

#include "base/clock.h"
#include "engine/values.h"

/* Below this, copying an output costs less than arranging not to. */
#define WORTH_PLACING (32 * KIB)

/* The inputs or the outputs of a run, as the parallel arrays that the library takes. */
typedef struct side {
    size_t count;
    const tensor_spec **specs;
    const char **names;
    OrtValue **values;
    tensor *tensors; /* an input's stacked shape; an output's place in the arena, once it has one */
} side;

struct batch {
    const engine *engine;
    session *session;
    const signature *signature;
    side inputs, outputs;
    bool shapes_mislead; /* an output once had another shape than the signature implies */
    buffer parts, scratch;
};

static side side_create(size_t capacity) {
    return (side){.specs = (const tensor_spec **)xcalloc(capacity, sizeof(tensor_spec *)),
                  .names = (const char **)xcalloc(capacity, sizeof(char *)),
                  .values = (OrtValue **)xcalloc(capacity, sizeof(OrtValue *)),
                  .tensors = xcalloc(capacity, sizeof(tensor))};
}

static void side_destroy(side *s) {
    free((void *)s->specs);
    free((void *)s->names);
    free((void *)s->values);
    free(s->tensors);
}

static void side_release_values(side *s) {
    for (size_t i = 0; i < s->count; i++) {
        ort->ReleaseValue(s->values[i]);
        s->values[i] = NULL;
    }
}

batch *batch_create(const engine *e, session *s) {
    batch *b = xcalloc(1, sizeof *b);
    b->engine = e;
    b->session = s;
    b->signature = session_signature(s);
    b->inputs = side_create(b->signature->inputs.count);
    b->outputs = side_create(b->signature->outputs.count);
    return b;
}

void batch_destroy(batch *b) {
    side_destroy(&b->inputs);
    side_destroy(&b->outputs);
    buffer_free(&b->parts);
    buffer_free(&b->scratch);
    free(b);
}

static bool fail_garbled(error *err) {
    return error_set(err, ERR_INTERNAL, "the runner got a garbled request");
}

static bool read_spec(message *m, const spec_list *specs, side *s, size_t i) {
    size_t index = message_get_below(m, specs->count);
    if (m->bad) return false;
    s->specs[i] = &specs->items[index];
    s->names[i] = specs->items[index].name;
    s->tensors[i] = (tensor){.type = specs->items[index].type};
    return true;
}

static bool check_parts(const batch *b, const tensor *parts, size_t count, error *err) {
    const provider *p = b->engine->backend.provider;
    for (size_t i = 0; p->check_input && i < count; i++)
        if (!p->check_input(&parts[i], err)) return false;
    return true;
}

static bool read_request(batch *b, message *m, error *err) {
    message_free_spans(m, b->engine->outputs);

    b->outputs.count = message_get_below(m, b->signature->outputs.count + 1);
    for (size_t i = 0; i < b->outputs.count; i++)
        if (!read_spec(m, &b->signature->outputs, &b->outputs, i)) return fail_garbled(err);

    size_t part_count = message_get(m);
    tensor *parts = (tensor *)buffer_reserve(&b->parts, part_count * sizeof *parts);
    b->inputs.count = message_get_below(m, b->signature->inputs.count + 1);
    for (size_t i = 0; i < b->inputs.count; i++) {
        if (!read_spec(m, &b->signature->inputs, &b->inputs, i)) return fail_garbled(err);
        padding pad = {.axis = message_get_below(m, MAX_RANK)};
        pad.value = message_get(m);
        for (size_t p = 0; p < part_count; p++)
            message_get_tensor(m, b->engine->inputs, &parts[p]);
        if (m->bad || part_count == 0) return fail_garbled(err);
        b->inputs.tensors[i].shape = stacked_shape(parts, part_count, pad);
        if (!check_parts(b, parts, part_count, err))
            return error_within(err, "input '%s'", b->inputs.names[i]);
        if (!value_stack(&b->engine->backend.runtime, parts, part_count, pad, &b->inputs.values[i],
                         err))
            return false;
    }
    return message_done(m) || fail_garbled(err);
}

/* The length that this run's inputs give to the axis called `name`, or DYNAMIC. */
static int64_t named_length(const side *inputs, const char *name) {
    for (size_t i = 0; *name && i < inputs->count; i++)
        for (size_t axis = 0; axis < inputs->specs[i]->shape.rank; axis++)
            if (strcmp(inputs->specs[i]->dim_names[axis], name) == 0)
                return inputs->tensors[i].shape.dims[axis];
    return DYNAMIC;
}

static bool predict_output(const batch *b, const tensor_spec *spec, tensor *out) {
    size_t count, index, guesses = 0;
    out->shape = spec->shape;
    for (size_t axis = 0; axis < spec->shape.rank; axis++) {
        if (spec->shape.dims[axis] != DYNAMIC) continue;
        out->shape.dims[axis] = named_length(&b->inputs, spec->dim_names[axis]);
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
    for (size_t i = 0; !b->shapes_mislead && i < b->outputs.count; i++) {
        error ignored;
        tensor *t = &b->outputs.tensors[i];
        if (!predict_output(b, b->outputs.specs[i], t) ||
            t->size > b->engine->brief.max_output - total)
            continue;
        total += t->size;
        t->data = arena_alloc(b->engine->outputs, t->size, &ignored);
        if (t->data) value_wrap(&b->engine->backend.runtime, t, &b->outputs.values[i], &ignored);
    }
    return total > 0;
}

static void discard_outputs(batch *b) {
    side_release_values(&b->outputs);
    for (size_t i = 0; i < b->outputs.count; i++) {
        tensor *t = &b->outputs.tensors[i];
        if (t->data)
            arena_free(b->engine->outputs, arena_span(b->engine->outputs, t->data, t->size));
        t->data = NULL;
    }
}

static bool run_once(batch *b, error *err) {
    return session_run(b->session, b->inputs.names, b->inputs.values, b->inputs.count,
                       b->outputs.names, b->outputs.values, b->outputs.count, err);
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

static bool run(batch *b, error *err) {
    bool placed = place_outputs(b);
    if (run_with_room(b, err)) return true;
    if (!placed || ort_ran_out_of_memory(err)) return false;

    /* Axis names are only a model's word, and the failure may be that of our prediction. */
    discard_outputs(b);
    b->shapes_mislead = run_once(b, err);
    return b->shapes_mislead;
}

static bool collect_outputs(batch *b, error *err) {
    const engine *e = b->engine;
    size_t total = 0;
    for (size_t i = 0; i < b->outputs.count; i++) {
        tensor *kept = &b->outputs.tensors[i], view = *kept;
        if (!kept->data &&
            !value_view(&e->backend.runtime, b->outputs.values[i], &b->scratch, &view, err))
            return error_within(err, "output '%s'", b->outputs.names[i]);
        total += view.size;
        if (total > e->brief.max_output)
            return error_set(err, ERR_TOO_LARGE,
                             "the outputs hold %zu bytes or more, over the "
                             "limit of %zu (--max-output)",
                             total, e->brief.max_output);
        if (kept->data) continue;

        void *place = arena_alloc(e->outputs, view.size, err);
        if (!place) return false;
        /* An empty tensor's data is NULL. */
        if (view.size > 0) memcpy(place, view.data, view.size);
        *kept = view;
        kept->data = place;
    }
    return true;
}

bool batch_run(batch *b, message *request, buffer *reply, error *err) {
    uint64_t started = clock_now();
    bool ok = read_request(b, request, err);
    uint64_t read = clock_now();
    ok = ok && run(b, err);
    uint64_t ran = clock_now();
    ok = ok && collect_outputs(b, err);

    if (ok) {
        message_begin(reply, MSG_DONE);
        for (size_t i = 0; i < b->outputs.count; i++) {
            message_put_tensor(reply, b->engine->outputs, &b->outputs.tensors[i]);
            b->outputs.tensors[i].data = NULL; /* the front's now, until it releases it */
        }
        message_put(reply, read - started);
        message_put(reply, ran - read);
        message_put(reply, clock_now() - ran);
    }
    discard_outputs(b);
    side_release_values(&b->inputs);
    if (b->scratch.capacity > MIB) buffer_free(&b->scratch);
    return ok;
}
