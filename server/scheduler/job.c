#include "server/scheduler/job.h"

#include <assert.h>
#include <stdlib.h>

#include "server/models/registry.h"

void job_init(job *j, model *m, void (*done)(job *)) {
    *j = (job){.model = m, .done = done};
    list_init(&j->link);
}

void job_free_inputs(job *j) {
    assert(!j->running_on && list_empty(&j->link));
    const span *blocks = (const span *)j->blocks.data;
    for (size_t i = 0; i < j->blocks.size / sizeof *blocks; i++)
        shared_arena_free(j->model->registry->inputs, blocks[i]);
    buffer_free(&j->blocks);
    free(j->inputs);
    j->inputs = NULL;
    j->input_count = j->bytes = 0;
}

static void free_outputs(job *j) {
    outcome_release(j->outcome);
    free(j->outputs);
    free(j->trimmed);
    j->trimmed = NULL;
    j->outcome = NULL;
    j->outputs = NULL;
}

void job_free(job *j) {
    job_free_inputs(j);
    free_outputs(j);
    free(j->wanted);
    j->wanted = NULL;
    j->output_count = 0;
}

void *job_alloc(job *j, size_t size, error *err) {
    shared_arena *inputs = j->model->registry->inputs;
    char *block = shared_arena_alloc(inputs, size, err);
    if (!block) return NULL;
    span place = shared_arena_span(inputs, block, size);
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

bool job_want_output(job *j, size_t index) {
    for (size_t i = 0; i < j->output_count; i++)
        if (j->wanted[i] == index) return false;
    if (!j->wanted) j->wanted = xcalloc(j->model->signature.outputs.count, sizeof *j->wanted);
    j->wanted[j->output_count++] = index;
    return true;
}

void job_want_all_outputs(job *j) {
    for (size_t index = 0; index < j->model->signature.outputs.count; index++)
        job_want_output(j, index);
}
