#include "server/optimize/pass.h"

#include <stdlib.h>

#include "server/event/loop.h"
#include "server/event/signals.h"

typedef struct sample_request {
    request request;
    pass *pass;
    size_t index;
} sample_request;

pass *pass_of(const request *r) {
    return CONTAINER_OF(r, sample_request, request)->pass;
}

size_t pass_index(const request *r) {
    return CONTAINER_OF(r, sample_request, request)->index;
}

bool pass_check_signals(error *err) {
    return !signals_want_stop() || error_set(err, ERR_CANCELLED, "it was interrupted");
}

static bool find_twin(const spec_list *from, size_t index, const spec_list *to, size_t *out,
                      error *err) {
    return spec_find(to, bytes_of(from->items[index].name), out) ||
           error_set(err, ERR_INVALID, "the rewritten model has no '%s'", from->items[index].name);
}

static bool borrow(job *j, const job *lender, error *err) {
    const signature *from = &lender->model->signature, *to = &j->model->signature;
    size_t index;
    for (size_t i = 0; i < lender->input_count; i++) {
        if (!find_twin(&from->inputs, lender->inputs[i].index, &to->inputs, &index, err))
            return false;
        job_add_input(j, index, &lender->inputs[i].tensor);
    }
    if (j->output_count > 0) return true;
    j->wants_best = lender->wants_best;
    for (size_t i = 0; i < lender->output_count; i++) {
        if (!find_twin(&from->outputs, lender->wanted[i], &to->outputs, &index, err)) return false;
        job_want_output(j, index);
    }
    return true;
}

void pass_run_like(request *r, const job *lender, request_step *next) {
    error err;
    r->job->alone = true;
    if (borrow(r->job, lender, &err))
        request_run_jobs(r, &r->job, 1, next);
    else
        request_fail(r, &err);
}

void pass_succeed(request *r) {
    request_succeed(r, 0);
    request_release(r);
}

static void on_failed(request *r, const error *err) {
    pass *p = pass_of(r);
    if (p->failure.kind != ERR_NONE || signals_want_stop()) return;
    if (!p->tolerates || !p->tolerates(p, pass_index(r), err)) p->failure = *err;
}

static void on_freed(request *r) {
    pass *p = pass_of(r);
    p->ended++;
    if (p->progress) progress_update(p->progress, p->ended);
    free(CONTAINER_OF(r, sample_request, request));
}

static void launch(pass *p) {
    static const request_events events = {on_failed, on_freed};
    sample_request *s = xmalloc(sizeof *s);
    *s = (sample_request){.pass = p, .index = p->begun++};
    request_begin(&s->request, p->core, &events, true);
    request_use_model(&s->request, p->model);
    p->start(&s->request);
}

/* A model's own limits on its queue must not turn samples away. */
static size_t most_under_way(const pass *p) {
    const model_info *m = &p->model->info;
    if (p->one_at_a_time || m->settings.queue_timeout) return 1;
    return MIN(m->options->threads + 1, m->settings.queue_limit);
}

static bool must_stop(const pass *p) {
    return signals_want_stop() || p->failure.kind != ERR_NONE;
}

/* Called before each sleep of the loop. */
static bool feed(void *context) {
    pass *p = context;
    while (!must_stop(p) && !p->has_enough && p->begun < p->count &&
           p->begun - p->ended < most_under_way(p))
        launch(p);
    return p->ended == p->begun || must_stop(p);
}

static bool is_over(void *context) {
    const pass *p = context;
    return p->ended == p->begun;
}

bool pass_run(pass *p, error *err) {
    if (p->label) p->progress = progress_start(p->label, PROGRESS_ITEMS, 0, p->count);
    loop_run_until(feed, p, FOREVER);
    if (must_stop(p)) request_core_stop(p->core, &(error){ERR_UNAVAILABLE, "it was interrupted"});
    /* A runner may be reading inputs that the caller is about to free. */
    loop_run_until(is_over, p, FOREVER);
    progress_end(p->progress);
    *err = p->failure;
    return pass_check_signals(err) && p->failure.kind == ERR_NONE;
}
