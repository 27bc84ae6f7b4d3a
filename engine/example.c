#include "engine/example.h"

#include <stdlib.h>

#include "base/agree.h"
#include "engine/value_view.h"
#include "engine/values.h"

static example *create(size_t most_inputs, size_t output_count) {
    example *x = xmalloc(sizeof *x);
    *x = (example){.feed = {.inputs = xcalloc(most_inputs, sizeof(stack)),
                            .outputs = xcalloc(output_count, sizeof(size_t)),
                            .output_count = output_count},
                   .inputs = xcalloc(most_inputs, sizeof(tensor))};
    return x;
}

/* Returns the room for its data. */
static void *add_input(example *x, size_t index, const tensor *form) {
    size_t n = x->feed.input_count++;
    void *data = xmalloc(form->size);
    x->inputs[n] = *form;
    x->inputs[n].data = data;
    x->feed.inputs[n] = stack_of(index, &x->inputs[n], 1, (padding){0});
    return data;
}

example *example_copy(const feed *f) {
    example *x = create(f->input_count, f->output_count);
    memcpy(x->feed.outputs, f->outputs, f->output_count * sizeof *f->outputs);
    for (const stack *in = f->inputs; in < f->inputs + f->input_count; in++)
        stack_copy(in, add_input(x, in->index, &in->whole));
    return x;
}

example *example_make_up(const signature *s, const shape *shapes, sample how, error *err) {
    example *x = create(s->inputs.count, s->outputs.count);
    for (size_t i = 0; i < s->outputs.count; i++)
        x->feed.outputs[i] = i;
    for (size_t i = 0; i < s->inputs.count; i++) {
        const tensor_spec *spec = &s->inputs.items[i];
        if (spec->presence != REQUIRED) continue;
        tensor t = {.type = spec->type, .shape = *shapes++};
        if (!sample_measure(&t)) {
            error_format(err, ERR_TOO_LARGE, "input '%s' is too large to make up", spec->name);
            example_destroy(x);
            return NULL;
        }
        sample_write(s, i, how, &t, add_input(x, i, &t));
    }
    return x;
}

static void free_tensors(tensor *items, size_t count) {
    for (size_t i = 0; items && i < count; i++)
        free((void *)items[i].data);
    free(items);
}

void example_destroy(example *x) {
    if (!x) return;
    free_tensors(x->inputs, x->feed.input_count);
    free_tensors(x->answer, x->feed.output_count);
    free(x->feed.inputs);
    free(x->feed.outputs);
    free(x);
}

static void clear_answer(example *x) {
    free_tensors(x->answer, x->feed.output_count);
    x->answer = xcalloc(x->feed.output_count, sizeof *x->answer);
}

static tensor copy_of(const tensor *t) {
    tensor copy = *t;
    void *data = xmalloc(t->size);
    copy.data = t->size > 0 ? memcpy(data, t->data, t->size) : data;
    return copy;
}

void example_set_answer(example *x, const tensor *outputs) {
    clear_answer(x);
    for (size_t i = 0; i < x->feed.output_count; i++)
        x->answer[i] = copy_of(&outputs[i]);
}

bool example_run(example *x, const engine *e, session *s, error *err) {
    const feed *f = &x->feed;
    OrtValue **values = (OrtValue **)xcalloc(f->output_count, sizeof(OrtValue *));
    buffer scratch = {0};
    bool ok = session_run(s, f, values, &(run_times){0}, err);
    clear_answer(x);
    for (size_t i = 0; i < f->output_count; i++) {
        tensor view = {.type = session_signature(s)->outputs.items[f->outputs[i]].type};
        ok = ok && value_view(&e->backend.runtime, values[i], &scratch, &view, err) &&
             (view.size <= e->config.max_output ||
              error_set(err, ERR_TOO_LARGE, "an output is over --max-output"));
        if (ok) x->answer[i] = copy_of(&view);
        ort->ReleaseValue(values[i]);
    }
    buffer_free(&scratch);
    free((void *)values);
    return ok;
}

static bool fail_output(const tensor_spec *spec, error *err) {
    return error_set(err, ERR_INTERNAL, "output '%s' is not what a plain run gives", spec->name);
}

bool example_check_bits(const example *x, const signature *s, const tensor *outputs, error *err) {
    for (size_t i = 0; i < x->feed.output_count; i++)
        if (!bytes_equal(tensor_bytes(&x->answer[i]), tensor_bytes(&outputs[i])))
            return fail_output(&s->outputs.items[x->feed.outputs[i]], err);
    return true;
}

bool example_check(const example *x, const signature *s, const tensor *outputs, error *err) {
    for (size_t i = 0; i < x->feed.output_count; i++) {
        const tensor_spec *spec = &s->outputs.items[x->feed.outputs[i]];
        if (!tensors_agree(&x->answer[i], &outputs[i], spec->as_json, ROUNDING_HALF))
            return fail_output(spec, err);
    }
    return true;
}
