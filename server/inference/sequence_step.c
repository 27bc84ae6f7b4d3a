/* Step by step from the bottom up. */
#include "server/inference/sequence_step.h"

#include <inttypes.h>

#include "config/sequence_ports.h"

typedef struct step_run {
    sequence_step *step;
    request_step *next;
    bool is_first;
    size_t outputs_asked;
} step_run;

static void clear_run(void *state) {
    (void)state;
}

static step_run *run_of(const request *r) {
    return request_attachment(r, clear_run);
}

static const sequence_settings *settings_of(const job *j) {
    return &j->model->settings.triton.sequences;
}

static void finish(request *r) {
    const step_run *run = run_of(r);
    /* The states were asked for last. An ensemble looks for its own by name. */
    if (!r->job->takes_any_outputs) r->job->output_count = run->outputs_asked;
    run->next(r);
}

static bool copy_state(request *r, error *err) {
    (void)err;
    state_move_in(run_of(r)->step->after);
    return true;
}

static bool take_output(const job *j, const state_tensor *state, tensor *out, error *err) {
    size_t n = 0;
    while (j->wanted[n] != state->output)
        n++;
    *out = j->outputs[n];
    return (out->type == state->type && shape_fits(&out->shape, &state->shape)) ||
           error_set(err, ERR_INVALID,
                     "the model's output '%s' has the shape %s, which does not fit its state '%s', "
                     "%s",
                     state->output_name, shape_text(&out->shape).text, state->input_name,
                     shape_text(&state->shape).text);
}

static bool make_next_state(const job *j, sequence_step *step, error *err) {
    const sequence_settings *s = settings_of(j);
    step->after = state_create(step->store, s->state_count);
    for (size_t i = 0; i < s->state_count; i++)
        if (!take_output(j, &s->states[i], &step->after->tensors[i], err)) return false;
    return state_make_room(step->after, step->before, err);
}

static void keep_state(request *r) {
    sequence_step *step = run_of(r)->step;
    error err;
    if (step->marks->ends)
        finish(r);
    else if (make_next_state(r->job, step, &err))
        request_do(r, step->after->size / COPY_SPEED, copy_state, finish);
    else
        request_fail(r, &err);
}

static void write_id(const sequence_id *id, const tensor *t, char *to) {
    if (t->type == TYPE_BYTES)
        memcpy(mempcpy(to, &(uint32_t){(uint32_t)id->size}, sizeof(uint32_t)), id->text, id->size);
    else
        memcpy(to, &id->number, t->size);
}

static bool feed_control(job *j, control_kind kind, const step_run *run, error *err) {
    const control_input *c = &settings_of(j)->controls[kind];
    const sequence_marks *marks = run->step->marks;
    size_t size =
        c->type == TYPE_BYTES ? sizeof(uint32_t) + marks->id.size : datatype_width(c->type);
    char *data = job_alloc(j, size, err);
    if (!data) return false;
    tensor t = {c->type, c->shape, data, size};
    bool is_true = kind == CONTROL_START ? run->is_first : kind != CONTROL_END || marks->ends;
    if (kind == CONTROL_ID)
        write_id(&marks->id, &t, data);
    else
        tensor_store(c->type, data, 0, c->false_true[is_true]);
    job_add_input(j, c->index, &t);
    return true;
}

static void feed(request *r) {
    step_run *run = run_of(r);
    job *j = r->job;
    const sequence_settings *s = settings_of(j);
    error err;
    for (control_kind kind = 0; kind < CONTROL_KIND_COUNT; kind++) {
        if (!s->controls[kind].name || feed_control(j, kind, run, &err)) continue;
        request_fail(r, &err);
        return;
    }
    run->outputs_asked = j->output_count;
    /* Even at the last step, which could otherwise share no run with the others. */
    for (size_t i = 0; i < s->state_count; i++) {
        job_add_input(j, s->states[i].input, &run->step->before->tensors[i]);
        job_want_output(j, s->states[i].output);
    }
    request_run_jobs(r, &r->job, 1, keep_state);
}

static bool copy_initial_state(request *r, error *err) {
    (void)err;
    state_move_in(run_of(r)->step->before);
    return true;
}

static bool make_initial_state(const job *j, sequence_step *step, error *err) {
    const sequence_settings *s = settings_of(j);
    step->before = state_create(step->store, s->state_count);
    for (size_t i = 0; i < s->state_count; i++)
        step->before->tensors[i] = s->states[i].initial;
    return state_make_room(step->before, NULL, err);
}

void sequence_step_run(request *r, sequence_step *step, request_step *next) {
    step_run *run = request_attach(r, sizeof *run, clear_run);
    *run = (step_run){.step = step, .next = next, .is_first = !step->before};
    error err;
    if ((step->model != r->model && !request_change_model(r, step->model, &err)) ||
        !sequence_step_check(r->job, step->marks, &err) ||
        (run->is_first && !make_initial_state(r->job, step, &err)))
        request_fail(r, &err);
    else if (run->is_first)
        request_do(r, step->before->size / COPY_SPEED, copy_initial_state, feed);
    else
        feed(r);
}

static bool check_id(const control_input *c, const sequence_id *id, error *err) {
    if (!c->name) return true;
    if ((c->type == TYPE_BYTES) != (id->size > 0))
        return error_set(err, ERR_INVALID,
                         "'sequence_id' must be a %s, since the model takes it as its input '%s' "
                         "(%s)",
                         c->type == TYPE_BYTES ? "string" : "number", c->name,
                         control_names[CONTROL_ID]);
    if (c->type == TYPE_BYTES) return true;
    uint64_t most = UINT64_MAX >> (64 - 8 * datatype_width(c->type) + datatype_is_signed(c->type));
    return id->number <= most ||
           error_set(err, ERR_INVALID,
                     "'sequence_id' must be from 1 to %" PRIu64 ", since the model takes it as %s",
                     most, datatype_name(c->type));
}

static bool check_input(const model_info *m, const struct job_input *in, error *err) {
    const tensor_spec *spec = &m->wire.inputs.items[in->index];
    if (sequence_fills_input(&m->settings.triton.sequences, in->index))
        return error_set(err, ERR_INVALID,
                         "the server fills input '%s' for each sequence, so leave it out",
                         spec->name);
    int64_t rows = in->tensor.shape.dims[0];
    return m->settings.triton.max_batch_size == 0 || spec->presence == DEFAULTED || rows == 1 ||
           error_set(err, ERR_INVALID,
                     "input '%s' has %" PRId64 " rows, but a step of a sequence must specify "
                     "batch-size 1",
                     spec->name, rows);
}

bool sequence_step_check(const job *j, const sequence_marks *marks, error *err) {
    const model_info *m = j->model;
    for (size_t i = 0; i < j->input_count; i++)
        if (!check_input(m, &j->inputs[i], err)) return false;
    for (size_t n = 0; n < j->output_count; n++)
        if (sequence_keeps_output(&m->settings.triton, j->wanted[n]))
            return error_set(err, ERR_INVALID,
                             "output '%s' is a state, which is given only if config.pbtxt also "
                             "lists it as an output",
                             m->wire.outputs.items[j->wanted[n]].name);
    return check_id(&settings_of(j)->controls[CONTROL_ID], &marks->id, err);
}
