#include "server/inference/request.h"

#include <assert.h>
#include <stdlib.h>

#include "server/event/io_threads.h"
#include "server/event/loop.h"
#include "server/inference/trace.h"
#include "server/scheduler/dispatch.h"

/* About 50 microseconds of parsing, which is what a trip to the pool and back costs. */
#define HEAVY_FROM (32 * KIB)
/* A trip to an I/O thread costs less, since its letters go together with others. */
#define WORTH_POSTING (10 * KIB)
#define BYTES_FOR_OTHERS (32 * MIB)

typedef struct attachment {
    list link;
    void (*clear)(void *);
    max_align_t data[];
} attachment;

void request_core_open(request_core *core, registry *reg, const options *o, uint64_t timeout) {
    *core = (request_core){.registry = reg, .timeout = timeout, .deadline = loop_new_timer(core)};
    lanes_open(&core->lanes, o);
    sequence_table_open(&core->sequences, reg, o);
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
    sequence_table_stop(&core->sequences);
}

void request_core_close(request_core *core) {
    assert(list_empty(&core->lanes.lanes));
    lanes_close(&core->lanes);
    sequence_table_close(&core->sequences);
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

static void init(request *r, request_core *core, const request_events *events, bool runs_model) {
    *r = (request){.core = core,
                   .began_at = clock_now(),
                   .events = events,
                   .runs_model = runs_model,
                   .holds = 1,
                   .lane = lane_enter(&core->lanes, NULL)};
    charge_init(&r->bytes, runs_model ? &r->lane->bytes : &core->all_others);
    charge_init(&r->pixels, &r->lane->pixels);
    list *lists[] = {&r->in_pool.link, &r->waiter.link, &r->jobs, &r->attachments, &r->children};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    upload_init(&r->upload);
}

void request_begin(request *r, request_core *core, const request_events *events, bool runs_model) {
    init(r, core, events, runs_model);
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

static void use_model(request *r, model *m, step_set *steps) {
    r->model = model_hold(m);
    r->steps = step_set_hold(steps);
    if (!r->runs_model) return;
    r->job = request_init_job(r, &r->first, m);
    change_lane(r, m);
}

void request_use_model(request *r, model *m) {
    use_model(r, m, m->steps);
}

bool request_change_model(request *r, model *m, error *err) {
    model *old = r->model;
    request_give_up_place(r);
    if (!job_change_model(r->job, &m->info, err)) return false;
    r->model = model_hold(m);
    change_lane(r, m);
    model_release(old);
    return true;
}

void request_begin_child(request *r, request *parent, const bound_step *step,
                         const request_events *events) {
    init(r, parent->core, events, true);
    r->received_at = r->began_at;
    r->parent = parent;
    r->has_room = parent->has_room;
    r->holds_gate = parent->holds_gate;
    request_hold(parent);
    list_append(&parent->children, &r->link);
    if (parent->trace) r->trace = trace_begin_step(parent->trace, &step->model->info);
    use_model(r, step->model, step->steps);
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
    step_set_release(r->steps);
    r->model = NULL;
    r->steps = NULL;
}

void request_hold(request *r) {
    r->holds++;
}

void request_release(request *r) {
    assert(on_loop_thread());
    if (--r->holds > 0) return;
    if (r->trace) trace_finish(r->trace, r->began_at, r->received_at);
    LIST_EACH (&r->attachments, attachment, link, a) {
        a->clear(a->data);
        free(a);
    }
    LIST_EACH (&r->jobs, request_job, link, j)
        request_drop_job(&j->job);
    charge_release(&r->pixels);
    charge_release(&r->bytes);
    lane_leave(r->lane);
    release_models(r);
    buffer_free(&r->model_name);
    request *parent = r->parent;
    r->events->freed(r);
    if (parent) request_release(parent);
}

/* `err` is NULL for success. */
static void end(request *r, const error *err) {
    error_kind ending = err ? err->kind : ERR_NONE;
    if (r->trace) trace_note_end(r->trace, r->model ? &r->model->info : NULL, err);
    atomic_store_explicit(&r->is_over, true, memory_order_relaxed);
    list_remove(&r->link);
    upload_end(&r->upload);
    if (r->on_end) r->on_end(r, ending);
    if (r->job) stats_count_request(r->model->deployment.stats, ending, clock_now() - r->began_at);
}

void request_succeed(request *r, size_t held) {
    if (r->job) request_count_jobs(r);
    assert(r->holds == 1);
    end(r, NULL);
    charge_release(&r->pixels);
    charge_force(&r->bytes, held);
    if (held == 0) return;
    /* A slow reader counts against its model's share, but must not keep the model loaded. */
    release_models(r);
}

static void pause_queue(request *r) {
    r->pauses_queue = true;
    queue_pause(&r->model->deployment.queue);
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
    if (r->parent) r->parent->child_failed = true;
    end(r, err);
    r->events->failed(r, err);
    stop_waiting(r);
    LIST_EACH (&r->jobs, request_job, link, j)
        if (j->is_out) dispatch_cancel(&j->job, is_overdue ? CANCEL_OVERDUE : CANCEL_UNWANTED);
    /* One child's fault is not the others', in their statistics or in how soon they are stopped. */
    const error *why = r->child_failed ? &job_cancelled : err;
    for (request *child; (child = LIST_FIRST(&r->children, request, link));)
        request_fail(child, why);
    request_release(r);
}

static void go_on(request *r, const error *err) {
    if (err)
        request_fail(r, err);
    else
        r->next(r);
}

bool request_take_back(request *r) {
    bool is_wanted = !request_is_over(r);
    request_release(r);
    return is_wanted;
}

static void do_work(request *r) {
    r->worked = !request_is_over(r) && r->work(r, &r->error);
}

static void after_work(request *r) {
    budget_grant(r->bytes.share->budget);
    if (request_take_back(r)) go_on(r, r->worked ? NULL : &r->error);
}

static void work_in_pool(pool_step *s) {
    do_work(CONTAINER_OF(s, request, in_pool.step));
}

static void after_pool(pool_step *s) {
    after_work(CONTAINER_OF(s, request, in_pool.step));
}

typedef struct posted_work {
    letter letter;
    request *request;
} posted_work;

static void after_io_thread(letter *l) {
    posted_work *w = CONTAINER_OF(l, posted_work, letter);
    after_work(w->request);
    free(w);
}

static void work_on_io_thread(letter *l) {
    do_work(CONTAINER_OF(l, posted_work, letter)->request);
    post_to_main(l, after_io_thread);
}

static void post_work(request *r) {
    static size_t turn;
    posted_work *w = xmalloc(sizeof *w);
    w->request = r;
    post_to_io(turn++ % io_thread_count(), &w->letter, work_on_io_thread);
}

void request_do(request *r, size_t size, request_work *work, request_step *next) {
    r->next = next;
    if (size < (io_thread_count() > 1 ? WORTH_POSTING : HEAVY_FROM)) {
        go_on(r, work(r, &r->error) ? NULL : &r->error);
        return;
    }
    r->work = work;
    r->holds++;
    if (size < HEAVY_FROM) {
        post_work(r);
        return;
    }
    r->in_pool.step = (pool_step){.work = work_in_pool, .done = after_pool};
    lane_add_step(r->lane, &r->in_pool, r->has_run);
}

static void on_woken(waiter *w) {
    request *r = CONTAINER_OF(w, request, waiter);
    resume_queue(r);
    go_on(r, NULL);
}

void request_wait(request *r, list *line, request_step *next) {
    r->next = next;
    r->waiter.wake = on_woken;
    list_append(line, &r->waiter.link);
}

size_t request_charged(const request *r) {
    return r->bytes.size;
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

/* Or it could wait in a queue that is paused by one that waits for it to finish. */
static void note_room(request *r, bool has_room) {
    r->has_room = has_room;
    LIST_EACH (&r->jobs, request_job, link, j)
        if (has_room && j->is_out) queue_let_past_pauses(&j->job);
    LIST_EACH (&r->children, request, link, child)
        note_room(child, has_room);
}

static void on_room(charge *c, const error *err) {
    request *r = CONTAINER_OF(c, request, bytes);
    if (!err && c->size > CHARGE_FREE) note_room(r, true);
    resume_queue(r);
    go_on(r, err);
}

void request_await_room(request *r, size_t size, request_step *next) {
    r->next = next;
    if (r->has_room) note_room(r, false);
    if (size > CHARGE_FREE) pause_queue(r);
    charge_wait(&r->bytes, size, on_room);
}

void request_await_parents_room(request *r, list *line, request_step *next) {
    pause_queue(r);
    request_wait(r, line, next);
}

bool request_check_wait(const request *r, size_t size, error *err) {
    return charge_check_wait(&r->bytes, size, err);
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
