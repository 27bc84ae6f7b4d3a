#include "server/models/trial_job.h"

#include "base/clock.h"

/* What a run costs beyond its own time: two messages and two wake-ups. */
#define DISPATCH_COST (30 * MICROSECOND)

/* config.pbtxt may know a size of a state that the graph leaves open. */
static const tensor_spec *spec_to_fill(const model_info *m, size_t index) {
    const tensor_spec *shown = &m->wire.inputs.items[index];
    return model_keeps_sequences(m) && !shown->reshaped ? shown : &m->signature.inputs.items[index];
}

/* Others would never take the model down the path of a start, or of a later step. */
static void choose_truths(const model_info *m, size_t index, sample how, const tensor *t,
                          void *data) {
    for (control_kind kind = 0; kind < CONTROL_ID; kind++) {
        const control_input *c = &m->settings.triton.sequences.controls[kind];
        bool is_true = kind == CONTROL_READY || how.kind % 3 == kind;
        for (size_t i = 0; c->name && c->index == index && i < tensor_count(t); i++)
            tensor_store(t->type, data, i, c->false_true[is_true]);
    }
}

static bool fill_input(job *j, size_t index, sample how, error *err) {
    const signature *s = &j->model->signature;
    const tensor_spec *spec = spec_to_fill(j->model, index);
    tensor t = {.type = spec->type, .shape = sample_shape(spec, how)};
    if (!sample_measure(&t))
        return error_set(err, ERR_TOO_LARGE, "input '%s' is too large to make up", spec->name);
    void *data = job_alloc(j, t.size, err);
    if (!(t.data = data)) return false;
    sample_write(s, index, how, &t, data);
    choose_truths(j->model, index, how, &t, data);
    return job_add_input(j, index, &t);
}

bool trial_job_fill(job *j, sample how, error *err) {
    const spec_list *inputs = &j->model->signature.inputs;
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].presence == REQUIRED && !fill_input(j, i, how, err)) return false;
    job_want_all_outputs(j);
    return true;
}

uint64_t trial_job_cost(const job *j) {
    const run_times *t = &j->outcome->times;
    return t->input + t->run + t->output + DISPATCH_COST;
}

bool trial_jobs_agree(const job *a, const job *b, rounding allowed) {
    const tensor_spec *specs = a->model->signature.outputs.items;
    for (size_t i = 0; i < a->output_count; i++)
        if (!tensors_agree(&a->outputs[i], &b->outputs[i], specs[i].as_json, allowed)) return false;
    return true;
}
