#include "server/inference/request.h"

#include <assert.h>
#include <stdlib.h>

#include "server/event/loop.h"
#include "server/scheduler/dispatch.h"

/* About 50 microseconds of parsing, which is what a trip to the pool and back costs. */
#define HEAVY_FROM (32 * KIB)
#define BYTES_FOR_OTHERS (32 * MIB)

typedef struct attachment {
    list link;
    void (*clear)(void *);
    max_align_t data[];
} attachment;

void request_core_open(request_core *core, registry *reg, const options *o, uint64_t timeout) {
    *core = (request_core){.registry = reg, .timeout = timeout, .deadline = loop_new_timer(core)};
    lanes_open(&core->lanes, o);
    budget_open(&core->others,
                (budget_terms){BYTES_FOR_OTHERS, SIZE_MAX, "for routes that run no model", 0});
    share_init(&core->all_others, &core->others);
    list_init(&core->open);
    list_init(&core->uploads);
}

void request_core_stop(request_core *core, const error *why) {
    for (request *r; (r = LIST_FIRST(&core->open, request, link));)
        request_fail(r, why);
    pool_drain(&core->lanes.pool);
}

void request_core_close(request_core *core) {
    assert(list_empty(&core->lanes.lanes));
    lanes_close(&core->lanes);
    budget_close(&core->others);
    loop_free_handle(core->deadline);
}

/* All have the same timeout, so the oldest is always the next to be due. */
static void fail_overdue(uv_timer_t *timer) {
    request_core *core = timer->data;
    for (request *r; (r = LIST_FIRST(&core->open, request, link));) {
        uint64_t age = clock_now() - r->began_at;
        if (age < core->timeout) {
            timer_once(timer, fail_overdue, core->timeout - age);
            return;
        }
        error err;
        error_format(&err, ERR_DEADLINE, "the request %s within %g seconds (--timeout)",
                     r->received_at ? "was not answered" : "did not arrive",
                     clock_seconds(core->timeout));
        request_fail(r, &err);
    }
}

void request_begin(request *r, request_core *core, const request_events *events, bool runs_model) {
    *r = (request){.core = core,
                   .began_at = clock_now(),
                   .events = events,
                   .runs_model = runs_model,
                   .holds = 1,
                   .lane = lane_enter(&core->lanes, NULL)};
    charge_init(&r->bytes, runs_model ? &r->lane->bytes : &core->all_others);
    charge_init(&r->pixels, &r->lane->pixels);
    list *lists[] = {&r->in_pool.link, &r->waiter.link, &r->jobs, &r->attachments};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    upload_init(&r->upload);
    list_append(&core->open, &r->link);
    if (core->timeout != FOREVER) timer_ensure(core->deadline, fail_overdue, core->timeout);
}

static void change_lane(request *r, model *m) {
    lane *old = r->lane;
    r->lane = lane_enter(&r->core->lanes, m);
    charge_move(&r->bytes, &r->lane->bytes);
    charge_move(&r->pixels, &r->lane->pixels);
    lane_leave(old);
}

void *request_attach(request *r, size_t size, void (*clear)(void *)) {
    attachment *a = xcalloc(1, sizeof *a + size);
    a->clear = clear;
    list_append(&r->attachments, &a->link);
    return a->data;
}

void *request_attachment(const request *r, void (*clear)(void *)) {
    LIST_EACH (&r->attachments, attachment, link, a)
        if (a->clear == clear) return a->data;
    return NULL;
}

static void release_models(request *r) {
    LIST_EACH (&r->jobs, request_job, link, j) {
        model_release(j->model);
        j->model = NULL;
    }
    model_release(r->model);
    r->model = NULL;
}

void request_release(request *r) {
    assert(on_loop_thread());
    if (--r->holds > 0) return;
    LIST_EACH (&r->attachments, attachment, link, a) {
        a->clear(a->data);
        free(a);
    }
    LIST_EACH (&r->jobs, request_job, link, j)
        request_drop_job(&j->job);
    charge_release(&r->pixels);
    charge_release(&r->bytes);
    lane_leave(r->lane);
    model_release(r->model);
    buffer_free(&r->model_name);
    r->events->freed(r);
}

static void end(request *r, error_kind ending) {
    atomic_store_explicit(&r->is_over, true, memory_order_relaxed);
    list_remove(&r->link);
    upload_end(&r->upload);
    if (r->job) stats_count_request(r->model->deployment.stats, ending, clock_now() - r->began_at);
}

void request_succeed(request *r, size_t held) {
    assert(r->holds == 1);
    end(r, ERR_NONE);
    charge_release(&r->pixels);
    charge_force(&r->bytes, held);
    if (held == 0) return;
    /* A slow reader counts against its model's share, but must not keep the model loaded. */
    release_models(r);
}

static void resume_queue(request *r) {
    if (r->pauses_queue) queue_resume(&r->model->deployment.queue);
    r->pauses_queue = false;
}

static void stop_waiting(request *r) {
    list_remove(&r->waiter.link);
    charge_stop_waiting(&r->bytes);
    charge_stop_waiting(&r->pixels);
    resume_queue(r);
    r->holds -= !list_empty(&r->in_pool.link);
    list_remove(&r->in_pool.link);
}

void request_fail(request *r, const error *err) {
    if (request_is_over(r)) return;
    bool is_given_up = err->kind == ERR_CANCELLED || err->kind == ERR_DEADLINE;
    bool is_overdue = err->kind == ERR_DEADLINE || err->kind == ERR_UNAVAILABLE;
    if (r->job && is_given_up) queue_note_loss(r->job);
    end(r, err->kind);
    r->events->failed(r, err);
    stop_waiting(r);
    LIST_EACH (&r->jobs, request_job, link, j)
        if (j->is_out) dispatch_cancel(&j->job, is_overdue ? CANCEL_OVERDUE : CANCEL_UNWANTED);
    request_release(r);
}

static void go_on(request *r, const error *err) {
    if (err)
        request_fail(r, err);
    else
        r->next(r);
}

/* For something that was out. Returns whether the request is still there, and wanted. */
static bool take_back(request *r) {
    bool is_wanted = !request_is_over(r);
    request_release(r);
    return is_wanted;
}

static void work_in_pool(pool_step *s) {
    request *r = CONTAINER_OF(s, request, in_pool.step);
    r->worked = !request_is_over(r) && r->work(r, &r->error);
}

static void after_pool(pool_step *s) {
    request *r = CONTAINER_OF(s, request, in_pool.step);
    budget_grant(r->bytes.share->budget);
    if (take_back(r)) go_on(r, r->worked ? NULL : &r->error);
}

void request_do(request *r, size_t size, request_work *work, request_step *next) {
    r->next = next;
    if (size < HEAVY_FROM) {
        go_on(r, work(r, &r->error) ? NULL : &r->error);
        return;
    }
    r->work = work;
    r->holds++;
    r->in_pool.step = (pool_step){.work = work_in_pool, .done = after_pool};
    lane_add_step(r->lane, &r->in_pool, r->has_run);
}

static void on_woken(waiter *w) {
    go_on(CONTAINER_OF(w, request, waiter), NULL);
}

void request_wait(request *r, list *line, request_step *next) {
    r->next = next;
    r->waiter.wake = on_woken;
    list_append(line, &r->waiter.link);
}

bool request_check_room(const request *r, size_t more, error *err) {
    return charge_check(&r->bytes, r->bytes.size + more, 0, err);
}

bool request_note_upload(request *r, size_t arrived, size_t declared, error *err) {
    return !r->runs_model ||
           upload_note(&r->upload, &r->core->uploads, &r->bytes, arrived, declared, err);
}

bool request_charge(request *r, size_t more, error *err) {
    return charge_resize(&r->bytes, r->bytes.size + more, err);
}

void request_refund(request *r, size_t less) {
    charge_resize(&r->bytes, r->bytes.size - less, &(error){0});
}

static void on_room(charge *c, const error *err) {
    request *r = CONTAINER_OF(c, request, bytes);
    resume_queue(r);
    go_on(r, err);
}

void request_await_room(request *r, size_t size, request_step *next) {
    r->next = next;
    r->pauses_queue = size > CHARGE_FREE;
    if (r->pauses_queue) queue_pause(&r->model->deployment.queue);
    charge_wait(&r->bytes, size, on_room);
}

static void on_pixels(charge *c, const error *err) {
    go_on(CONTAINER_OF(c, request, pixels), err);
}

void request_await_pixels(request *r, size_t size, request_step *next) {
    r->next = next;
    charge_wait(&r->pixels, size, on_pixels);
}

void request_set_pixels(request *r, size_t size) {
    charge_force(&r->pixels, size);
}

void request_release_pixels(request *r) {
    charge_release(&r->pixels);
}

static request_job *owner_of(job *j) {
    return CONTAINER_OF(j, request_job, job);
}

static bool charge_inputs(job *j, size_t size, error *err) {
    request *r = owner_of(j)->request;
    return r->pixels.size > 0 || request_charge(r, size, err);
}

/* A job that only held a place comes back when it is displaced, and may be being filled. */
static void on_job_done(job *j) {
    request *r = owner_of(j)->request;
    owner_of(j)->is_out = false;
    if (j->queued_at) job_free_inputs(j);
    lane_wake(r->lane);
    if (!take_back(r)) return;
    r->has_run = true;
    bool is_tolerated = j->error.kind == ERR_INVALID && owner_of(j)->tolerates_refusal;
    if (j->error.kind != ERR_NONE && !is_tolerated)
        request_fail(r, &j->error);
    else if (--r->jobs_running == 0)
        r->next(r);
}

static job *init_job(request *r, request_job *j, model *m) {
    static const job_events events = {charge_inputs, on_job_done};
    job_init(&j->job, &m->info, r->core->registry->inputs, &events);
    j->request = r;
    list_append(&r->jobs, &j->link);
    return &j->job;
}

void request_use_model(request *r, model *m) {
    r->model = model_hold(m);
    if (!r->runs_model) return;
    r->job = init_job(r, &r->first, m);
    change_lane(r, m);
}

job *request_add_job(request *r, model *m) {
    request_job *j = xcalloc(1, sizeof *j);
    j->model = model_hold(m);
    return init_job(r, j, m);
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
    for (size_t i = 0; i < count; i++) {
        request_job *j = owner_of(jobs[i]);
        if (!dispatch_submit(&(j->model ? j->model : r->model)->deployment, &j->job, &r->error)) {
            request_fail(r, &r->error);
            return;
        }
        send_out(j);
    }
}
