#include "server/inference/ensemble.h"

#include <stdlib.h>

#include "server/inference/ensemble_plan.h"
#include "server/inference/ensemble_values.h"
#include "server/inference/sequence.h"

typedef enum step_state { STEP_SKIPPED, STEP_WAITING, STEP_BEGUN } step_state;

typedef struct ensemble_run {
    request *request;
    request_runner *run_child;
    request_step *next;
    const pipeline_settings *settings;
    ensemble_plan *plan;
    value_table values;
    step_state *states;
    size_t steps_left;
    bool is_advancing;
} ensemble_run;

typedef struct step_call {
    request request;
    ensemble_run *run;
    size_t index;
    gate_pass pass;
} step_call;

static void clear_run(void *state) {
    ensemble_run *run = state;
    value_table_free(&run->values);
    free(run->states);
}

static ensemble_run *run_of(const request *r) {
    return request_attachment(r, clear_run);
}

static step_call *call_of_step(request *child) {
    return CONTAINER_OF(child, step_call, request);
}

/* The end: the ensemble's outputs. */

static ensemble_value *result_at(const ensemble_run *run, size_t n) {
    return &run->values.items[run->settings->results[run->request->job->wanted[n]]];
}

static void finish(ensemble_run *run) {
    job *j = run->request->job;
    const line_list **labels = (const line_list **)xcalloc(j->output_count, sizeof(line_list *));
    j->outputs = xcalloc(j->output_count, sizeof *j->outputs);
    for (size_t n = 0; n < j->output_count; n++) {
        ensemble_value *v = result_at(run, n);
        ensemble_port to = {j->model, &j->model->signature.outputs.items[j->wanted[n]]};
        j->outputs[n] = v->tensor;
        ensemble_adapt_shape(&j->outputs[n].shape, v->source, to);
        const line_list *own = job_output_labels(j, n);
        labels[n] = own->count > 0 ? own : v->labels;
        value_give(&run->values, v, j);
    }
    j->labels = labels;
    if (run->request->parent) {
        /* The ensemble around it is about to charge for them, as for any step's. */
        account_refund(run->values.account, job_output_bytes(j));
    } else {
        run->plan->peak_bytes = account_peak(run->values.account);
        run->plan->input_bytes = j->bytes;
    }
    job_free_inputs(j);
    run->next(run->request);
}

/* One step, from the bottom up. */

static void advance(ensemble_run *run);

/* What that output of its model becomes, or NULL if nothing will read it. */
static ensemble_value *value_of_output(const step_call *c, size_t index) {
    const char *port = c->request.job->model->wire.outputs.items[index].name;
    const tensor_link *link = links_find(&c->run->settings->steps[c->index].outputs, port);
    ensemble_value *v = link ? &c->run->values.items[link->tensor] : NULL;
    return v && v->readers > 0 ? v : NULL;
}

static void end_step(request *child) {
    ensemble_run *run = call_of_step(child)->run;
    const pipeline_step *step = &run->settings->steps[call_of_step(child)->index];
    request_hold(run->request);
    request_succeed(child, 0);
    request_release(child);
    for (size_t i = 0; i < step->outputs.count; i++) {
        ensemble_value *v = &run->values.items[step->outputs.items[i].tensor];
        if (v->block) value_settle(&run->values, v);
    }
    for (size_t i = 0; i < step->inputs.count; i++)
        value_release(&run->values, &run->values.items[step->inputs.items[i].tensor]);
    run->steps_left--;
    if (request_take_back(run->request)) advance(run);
}

static bool copy_outputs(request *child, error *err) {
    (void)err;
    for (size_t n = 0; n < child->job->output_count; n++) {
        ensemble_value *v = value_of_output(call_of_step(child), child->job->wanted[n]);
        if (v) value_move_in(v);
    }
    return true;
}

static void place_outputs(request *child) {
    const step_call *c = call_of_step(child);
    const job *j = child->job;
    for (size_t n = 0; n < j->output_count; n++) {
        ensemble_value *v = value_of_output(c, j->wanted[n]);
        if (!v) continue;
        v->tensor = job_output_on_wire(j, n);
        v->source = (ensemble_port){j->model, &j->model->wire.outputs.items[j->wanted[n]]};
        v->labels = job_output_labels(j, n);
        error err;
        if (value_make_room(&c->run->values, v, &err)) continue;
        request_fail(child, &err);
        return;
    }
    request_do(child, job_output_bytes(j) / COPY_SPEED, copy_outputs, end_step);
}

static void keep_outputs(request *child) {
    step_call *c = call_of_step(child);
    /* Only then may it wait for room. */
    request_hold(child);
    step_gate_leave(&c->pass);
    if (!request_take_back(child)) return;
    size_t size = 0;
    for (size_t n = 0; n < child->job->output_count; n++)
        if (value_of_output(c, child->job->wanted[n])) size += child->job->outputs[n].size;
    account_await(c->run->values.account, child, 2 * size, place_outputs);
}

static void run_step(request *child) {
    call_of_step(child)->run->run_child(child, keep_outputs);
}

static bool feed_input(job *j, const char *port, const ensemble_value *v, error *err) {
    size_t index;
    spec_find(&j->model->wire.inputs, bytes_of(port), &index);
    const tensor_spec *spec = &j->model->wire.inputs.items[index];
    if (!v->source.spec)
        return spec->presence != REQUIRED ||
               error_set(err, ERR_INVALID, "it is required, but is missing from 'inputs'");
    tensor t = v->tensor;
    ensemble_adapt_shape(&t.shape, v->source, (ensemble_port){j->model, spec});
    if (!model_accepts(j->model, spec, &t, err)) return false;
    if (spec->reshaped) shape_convert(&t.shape, &spec->shape, &spec->inner);
    job_add_input(j, index, &t);
    return true;
}

static bool fill_job(step_call *c, error *err) {
    const ensemble_run *run = c->run;
    const link_list *inputs = &run->settings->steps[c->index].inputs;
    job *j = c->request.job;
    for (const tensor_link *link = inputs->items; link < inputs->items + inputs->count; link++)
        if (!feed_input(j, link->port, &run->values.items[link->tensor], err))
            return error_within(err, "tensor '%s', as its input '%s'",
                                run->settings->tensors[link->tensor].name, link->port);
    for (size_t index = 0; index < j->model->wire.outputs.count; index++)
        if (value_of_output(c, index)) job_want_output(j, index);
    j->takes_any_outputs = true;
    j->priority = run->request->job->priority;
    j->patience = run->request->job->patience;
    return true;
}

static void fail_at_step(const ensemble_run *run, size_t index, error err) {
    pipeline_blame_step(run->settings, index, &err);
    error_prepend(&err, "in ensemble '%s'", run->request->job->model->name);
    request_fail(run->request, &err);
}

static void on_step_failed(request *child, const error *err) {
    fail_at_step(call_of_step(child)->run, call_of_step(child)->index, *err);
}

static void on_step_freed(request *child) {
    step_call *c = call_of_step(child);
    step_gate_leave(&c->pass);
    free(c);
}

static void begin_step(ensemble_run *run, size_t index) {
    static const request_events events = {on_step_failed, on_step_freed};
    step_call *c = xmalloc(sizeof *c);
    *c = (step_call){.run = run, .index = index};
    request_begin_child(&c->request, run->request, &run->request->steps->items[index], &events);
    run->states[index] = STEP_BEGUN;
    error err;
    if (fill_job(c, &err))
        step_gate_enter(&run->plan->gates[index], &c->pass, &c->request, run_step);
    else
        request_fail(&c->request, &err);
}

/* The whole. */

static bool find_ready_step(const ensemble_run *run, size_t *index) {
    for (*index = 0; *index < run->settings->step_count; ++*index) {
        const link_list *inputs = &run->settings->steps[*index].inputs;
        bool is_ready = run->states[*index] == STEP_WAITING;
        for (size_t i = 0; is_ready && i < inputs->count; i++)
            is_ready = run->values.items[inputs->items[i].tensor].exists;
        if (is_ready) return true;
    }
    return false;
}

/* A step may fail the request, or end, before it has returned from beginning. */
static void advance(ensemble_run *run) {
    request *r = run->request;
    if (run->is_advancing) return;
    request_hold(r);
    run->is_advancing = true;
    for (size_t index; !request_is_over(r) && find_ready_step(run, &index);)
        begin_step(run, index);
    run->is_advancing = false;
    if (request_take_back(r) && run->steps_left == 0) finish(run);
}

static void begin_steps(request *r) {
    ensemble_run *run = run_of(r);
    for (size_t n = 0; n < r->job->output_count; n++)
        if (result_at(run, n)->block) value_settle(&run->values, result_at(run, n));
    advance(run);
}

static bool copy_echoes(request *r, error *err) {
    (void)err;
    for (size_t n = 0; n < r->job->output_count; n++)
        if (result_at(run_of(r), n)->block) value_move_in(result_at(run_of(r), n));
    return true;
}

/* An input that is also an output must outlast the request's body. */
static size_t size_of_echoes(const ensemble_run *run) {
    size_t size = 0;
    for (size_t n = 0; n < run->request->job->output_count; n++)
        size += result_at(run, n)->tensor.size;
    return size;
}

static void keep_echoes(request *r) {
    ensemble_run *run = run_of(r);
    request_give_up_place(r);
    for (size_t n = 0; n < r->job->output_count; n++) {
        ensemble_value *v = result_at(run, n);
        if (!v->exists) continue;
        error err;
        if (!v->source.spec)
            error_format(&err, ERR_INVALID, "output '%s' is an input, which is missing",
                         r->job->model->wire.outputs.items[r->job->wanted[n]].name);
        if (!v->source.spec || !value_make_room(&run->values, v, &err)) {
            request_fail(r, &err);
            return;
        }
    }
    request_do(r, size_of_echoes(run) / COPY_SPEED, copy_echoes, begin_steps);
}

static void need_tensor(ensemble_run *run, size_t at);

static void need_step(ensemble_run *run, size_t index) {
    if (index == NO_STEP || run->states[index] != STEP_SKIPPED) return;
    run->states[index] = STEP_WAITING;
    run->steps_left++;
    const link_list *inputs = &run->settings->steps[index].inputs;
    for (size_t i = 0; i < inputs->count; i++)
        need_tensor(run, inputs->items[i].tensor);
}

static void need_tensor(ensemble_run *run, size_t at) {
    run->values.items[at].readers++;
    need_step(run, run->settings->tensors[at].writer);
}

/* Skipped, such a step would miss a part of its sequence, and answer wrongly from then on. */
static bool keeps_state(const bound_step *step) {
    return step->steps ? takes_sequences(step->model, step->steps)
                       : step->model->info.settings.triton.sequences.state_count > 0;
}

static void take_inputs(ensemble_run *run, job *j) {
    static const line_list no_labels;
    const spec_list *specs = &j->model->signature.inputs;
    for (size_t i = 0; i < specs->count; i++)
        run->values.items[i] = (ensemble_value){.labels = &no_labels, .exists = true};
    for (const struct job_input *in = j->inputs; in < j->inputs + j->input_count; in++) {
        run->values.items[in->index].tensor = in->tensor;
        run->values.items[in->index].source = (ensemble_port){j->model, &specs->items[in->index]};
    }
    j->rows = model_has_batch_axis(j->model) && j->inputs ? j->inputs->tensor.shape.dims[0] : 1;
}

static ensemble_run *create_run(request *r, request_runner *run_child, request_step *next) {
    const pipeline_settings *p = &r->job->model->settings.pipeline;
    ensemble_run *run = request_attach(r, sizeof *run, clear_run);
    *run = (ensemble_run){.request = r,
                          .run_child = run_child,
                          .next = next,
                          .settings = p,
                          .plan = r->steps->plan,
                          .values = {.items = xcalloc(p->tensor_count, sizeof(ensemble_value)),
                                     .count = p->tensor_count,
                                     .arena = r->job->arena},
                          .states = xcalloc(p->step_count, sizeof *run->states)};
    take_inputs(run, r->job);
    for (size_t n = 0; n < r->job->output_count; n++)
        need_tensor(run, p->results[r->job->wanted[n]]);
    for (size_t i = 0; i < p->step_count; i++)
        if (keeps_state(&r->steps->items[i])) need_step(run, i);
    return run;
}

/* Going by the latest request. A burst then waits before its first step, where it holds least,
 * rather than halfway. */
static size_t expected_bytes(const ensemble_run *run) {
    const job *j = run->request->job;
    const ensemble_plan *plan = run->plan;
    double part = j->bytes < plan->input_bytes ? (double)j->bytes / (double)plan->input_bytes : 1;
    size_t limit = j->model->options->queue_bytes, charged = request_charged(run->request);
    return MIN((size_t)(part * (double)plan->peak_bytes), limit - MIN(limit, charged));
}

void ensemble_start(request *r, request_runner *run_child, request_step *next) {
    error err;
    if (!model_takes_tensors(r->job->model, &err)) {
        request_fail(r, &err);
        return;
    }
    ensemble_run *run = create_run(r, run_child, next);
    /* No step is run for a request that a later one would refuse. */
    for (size_t i = 0; i < r->steps->count; i++) {
        queue *q = &r->steps->items[i].model->deployment.queue;
        if (run->states[i] == STEP_SKIPPED || queue_check_room(q, &err)) continue;
        fail_at_step(run, i, err);
        return;
    }
    run->values.account = r->parent ? account_of(r) : account_open(r, expected_bytes(run));
    account_await(run->values.account, r, 2 * size_of_echoes(run), keep_echoes);
}
