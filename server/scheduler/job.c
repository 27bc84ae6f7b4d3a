#include "server/scheduler/job.h"

#include <assert.h>
#include <stdlib.h>

const error job_cancelled = {ERR_CANCELLED, "the request was cancelled"};

void job_init(job *j, const model_info *m, shared_arena *inputs, const job_events *events) {
    *j = (job){.model = m, .arena = inputs, .events = events};
    list_init(&j->place);
    list_init(&j->link);
}

void job_end(job *j, const error *err) {
    j->running_on = NULL;
    if (err) j->error = *err;
    j->events->done(j);
}

static void free_blocks(shared_arena *arena, buffer *spans) {
    const span *blocks = (const span *)spans->data;
    for (size_t i = 0; i < spans->size / sizeof *blocks; i++)
        shared_arena_free(arena, blocks[i]);
    buffer_free(spans);
}

void job_free_inputs(job *j) {
    assert(!j->running_on && list_empty(&j->link));
    free_blocks(j->arena, &j->blocks);
    free(j->inputs);
    j->inputs = NULL;
    j->input_count = j->bytes = 0;
}

void job_free_outputs(job *j) {
    outcome_release(j->outcome);
    free(j->outputs);
    free(j->copied);
    free_blocks(j->arena, &j->output_blocks);
    free((void *)j->labels);
    j->labels = NULL;
    j->copied = NULL;
    j->outcome = NULL;
    j->outputs = NULL;
}

void job_free(job *j) {
    job_free_inputs(j);
    job_free_outputs(j);
    free(j->wanted);
    j->wanted = NULL;
    j->output_count = 0;
}

void *job_alloc(job *j, size_t size, error *err) {
    if (j->events->charge && !j->events->charge(j, size, err)) return NULL;
    char *block = shared_arena_alloc(j->arena, size, err);
    if (!block) return NULL;
    span place = shared_arena_span(j->arena, block, size);
    buffer_append(&j->blocks, &place, sizeof place);
    return block;
}

bool job_add_input(job *j, size_t index, const tensor *t) {
    size_t at = j->input_count;
    while (at > 0 && j->inputs[at - 1].index > index)
        at--;
    if (at > 0 && j->inputs[at - 1].index == index) return false;

    j->inputs = xrealloc(j->inputs, j->input_count + 1, sizeof *j->inputs);
    memmove(&j->inputs[at + 1], &j->inputs[at], (j->input_count++ - at) * sizeof *j->inputs);
    j->inputs[at] = (struct job_input){index, *t};
    j->bytes += t->size;
    return true;
}

tensor *job_find_input(const job *j, size_t index) {
    for (size_t i = 0; i < j->input_count; i++)
        if (j->inputs[i].index == index) return &j->inputs[i].tensor;
    return NULL;
}

void job_set_input(job *j, size_t index, const tensor *t) {
    if (job_add_input(j, index, t)) return;
    *job_find_input(j, index) = *t;
    j->bytes += t->size;
}

void job_move_inputs(job *from, job *to) {
    to->inputs = from->inputs;
    to->input_count = from->input_count;
    to->blocks = from->blocks;
    to->bytes = from->bytes;
    from->inputs = NULL;
    from->blocks = (buffer){0};
    from->input_count = from->bytes = 0;
}

static bool find_namesake(const spec_list *from, const spec_list *to, const char *noun,
                          size_t *index, error *err) {
    return spec_require(to, noun, bytes_of(from->items[*index].name), index, err);
}

bool job_change_model(job *j, const model_info *to, error *err) {
    job moved;
    job_init(&moved, to, j->arena, j->events);
    bool ok = true;
    for (size_t i = 0; ok && i < j->input_count; i++) {
        size_t index = j->inputs[i].index;
        ok = find_namesake(&j->model->wire.inputs, &to->wire.inputs, "input", &index, err);
        if (ok) job_add_input(&moved, index, &j->inputs[i].tensor);
    }
    for (size_t n = 0; ok && n < j->output_count; n++) {
        size_t index = j->wanted[n];
        ok = find_namesake(&j->model->wire.outputs, &to->wire.outputs, "output", &index, err);
        if (ok) job_want_output(&moved, index);
    }
    free(ok ? j->inputs : moved.inputs);
    free(ok ? j->wanted : moved.wanted);
    if (!ok) return false;
    j->model = to;
    j->inputs = moved.inputs;
    j->wanted = moved.wanted;
    j->arrived_at = 0;
    return true;
}

tensor job_output_on_wire(const job *j, size_t n) {
    const tensor_spec *spec = &j->model->wire.outputs.items[j->wanted[n]];
    tensor t = j->outputs[n];
    if (spec->reshaped && shape_fits(&t.shape, &spec->inner))
        shape_convert(&t.shape, &spec->inner, &spec->shape);
    return t;
}

const line_list *job_output_labels(const job *j, size_t n) {
    static const line_list none;
    if (j->labels) return j->labels[n];
    const model_settings *s = &j->model->settings;
    if (!triton_first_labelled(&s->triton)) return &s->labels;
    const triton_port *port =
        triton_find_port(&s->triton.outputs, j->model->wire.outputs.items[j->wanted[n]].name);
    return port ? &port->labels : &none;
}

size_t job_output_bytes(const job *j) {
    size_t total = 0;
    for (size_t i = 0; j->outputs && i < j->output_count; i++)
        total += j->outputs[i].size;
    return total;
}

bool job_may_lend_outputs(const job *j) {
    bool keeps_more = j->batched_with > 1 || (j->outcome && j->outcome->count > j->output_count);
    return !keeps_more || process_output_bytes() <= options_kept_memory(j->model->options);
}

bool job_wants_output(const job *j, size_t index) {
    for (size_t i = 0; i < j->output_count; i++)
        if (j->wanted[i] == index) return true;
    return false;
}

bool job_want_output(job *j, size_t index) {
    if (job_wants_output(j, index)) return false;
    if (!j->wanted) j->wanted = xcalloc(j->model->signature.outputs.count, sizeof *j->wanted);
    j->wanted[j->output_count++] = index;
    return true;
}

void job_want_all_outputs(job *j) {
    for (size_t index = 0; index < j->model->signature.outputs.count; index++)
        job_want_output(j, index);
}
