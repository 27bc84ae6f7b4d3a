/* A request's dealings with the scheduler: the jobs that it has out, and how they are counted. */
#include <stdlib.h>

#include "base/clock.h"
#include "server/inference/request.h"
#include "server/inference/trace.h"
#include "server/scheduler/dispatch.h"

/* A pipeline's own job never runs, so it takes its times from those that do. */
static void note_run(request *r, const job *j, const run_times *times) {
    run_times_add(&r->times, times);
    r->has_run = true;
    if (!r->steps) return;
    if (!r->job->ended_at) {
        r->job->queued_at = j->queued_at;
        r->job->started_at = j->started_at;
    }
    r->job->ended_at = j->ended_at;
}

/* As Triton does: one execution, with the sums of its steps' times. */
static void count_pipeline(request *r) {
    deployment *d = &r->model->deployment;
    uint64_t rows = (uint64_t)MAX(r->job->rows, 1);
    request_give_up_place(r);
    queue_note_answer(&d->queue);
    stats_count_wait(d->stats, 0);
    stats_count_share(d->stats, rows, &r->times);
    stats_count_run(d->stats, rows, PATH_PLAIN, &r->times);
}

void request_count_jobs(request *r) {
    if (r->steps) count_pipeline(r);
    if (r->job->ended_at && r->parent) note_run(r->parent, r->job, &r->times);
}

static request_job *owner_of(job *j) {
    return CONTAINER_OF(j, request_job, job);
}

static bool charge_inputs(job *j, size_t size, error *err) {
    request *r = owner_of(j)->request;
    bool is_paid = r->pixels.size > 0 || (r->parent && r->parent->pixels.size > 0);
    return is_paid || request_charge(r, size, err);
}

static void count_step(const request_job *step) {
    const job *j = &step->job;
    model_stats *stats = step->model->deployment.stats;
    stats_count_request(stats, j->error.kind, clock_now() - j->queued_at);
    if (j->continues && j->outcome) stats_count_wait(stats, j->started_at - j->queued_at);
}

/* A job that only held a place comes back when it is displaced, and may be being filled. */
static void on_job_done(job *j) {
    request *r = owner_of(j)->request;
    owner_of(j)->is_out = false;
    if (r->trace && !(r->steps && j == r->job)) trace_note_job(r->trace, j);
    if (j->queued_at) job_free_inputs(j);
    if (j->outcome) note_run(r, j, &j->outcome->times);
    if (r->steps && j != r->job) count_step(owner_of(j));
    if (r->parent && j == r->job && j->continues && j->outcome)
        stats_count_wait(r->model->deployment.stats, j->started_at - j->queued_at);
    lane_wake(r->lane);
    if (!request_take_back(r)) return;
    r->has_run = true;
    bool is_tolerated = j->error.kind == ERR_INVALID && owner_of(j)->tolerates_refusal;
    if (j->error.kind != ERR_NONE && !is_tolerated)
        request_fail(r, &j->error);
    else if (--r->jobs_running == 0)
        r->next(r);
}

job *request_init_job(request *r, request_job *j, model *m) {
    static const job_events events = {charge_inputs, on_job_done};
    job_init(&j->job, &m->info, r->core->registry->inputs, &events);
    j->request = r;
    list_append(&r->jobs, &j->link);
    return &j->job;
}

job *request_add_job(request *r, model *m) {
    request_job *j = xcalloc(1, sizeof *j);
    j->model = model_hold(m);
    return request_init_job(r, j, m);
}

void request_drop_job(job *j) {
    request_job *owner = owner_of(j);
    job_free(j);
    model_release(owner->model);
    list_remove(&owner->link);
    if (owner != &owner->request->first) free(owner);
}

void request_tolerate_refusal(job *j) {
    owner_of(j)->tolerates_refusal = true;
}

static void send_out(request_job *j) {
    j->request->holds += !j->is_out;
    j->is_out = true;
}

bool request_take_place(request *r, error *err) {
    if (r->first.is_out) return true;
    if (!queue_take_place(&r->model->deployment.queue, r->job, err)) return false;
    send_out(&r->first);
    return true;
}

void request_give_up_place(request *r) {
    if (!r->first.is_out) return;
    queue_leave(r->job);
    r->first.is_out = false;
    r->holds--;
}

void request_run_jobs(request *r, job *const *jobs, size_t count, request_step *next) {
    r->next = next;
    r->jobs_running = count;
    /* Taking a place may displace another job of this request, or of its parent, and so fail it. */
    request_hold(r);
    for (size_t i = 0; i < count && !request_is_over(r); i++) {
        request_job *j = owner_of(jobs[i]);
        j->job.ignores_pauses = r->has_room || r->holds_gate;
        if (!dispatch_submit(&(j->model ? j->model : r->model)->deployment, &j->job, &r->error)) {
            request_fail(r, &r->error);
            break;
        }
        send_out(j);
        if (request_is_over(r)) dispatch_cancel(&j->job, CANCEL_UNWANTED);
    }
    request_release(r);
}
