#include "server/scheduler/run.h"

#include "server/event/loop.h"
#include "server/scheduler/batching.h"
#include "server/scheduler/overrun.h"
#include "server/scheduler/per_core_instances.h"
#include "server/scheduler/tuning.h"

/* How long a cancelled run may go on before its runner is killed. Bystanders are waiting. */
#define GRACE (100 * MILLISECOND)
#define GRACE_FOR_FIRST_RUN (5 * SECOND)

/* A real row again, since a model may fail on any other. */
static void put_filler(buffer *request, const replica *r, tensor rows) {
    if (r->filler == 0) return;
    tensor row = tensor_take_rows(&rows, 1);
    for (int64_t n = 0; n < r->filler; n++)
        message_put_tensor(request, r->model->registry->inputs, &row);
}

void run_start(replica *r) {
    const job *first = LIST_FIRST(&r->jobs, job, link);
    buffer *request = instance_prepare(&r->instance, first->wanted, first->output_count);
    message_put(request, r->job_count + (uint64_t)r->filler);
    message_put(request, first->input_count);
    for (size_t i = 0; i < first->input_count; i++) {
        const tensor_spec *spec = &r->model->signature.inputs.items[first->inputs[i].index];
        message_put(request, first->inputs[i].index);
        message_put(request, spec->pad_axis);
        message_put(request, spec->pad_value);
        LIST_EACH (&r->jobs, job, link, j)
            message_put_tensor(request, r->model->registry->inputs, &j->inputs[i].tensor);
        put_filler(request, r, first->inputs[i].tensor);
    }
    r->started_at = clock_now();
    r->model->running++;
    r->site->device->running++;
    r->site->device->runs++;
    list_append(&r->model->registry->scheduler.runs, &r->running);
    overrun_watch(r->model->registry);
    instance_run(&r->instance);
}

void run_give_up_slot(replica *r) {
    r->model->exclusive = false;
    r->model->running--;
    r->site->device->running--;
    queue_wake(&r->model->registry->scheduler);
}

size_t run_take_jobs(replica *r, list *out) {
    size_t count = r->job_count;
    list_init(out);
    list_splice(out, &r->jobs);
    list_remove(&r->running);
    if (!r->overrunning) run_give_up_slot(r);
    r->overrunning = false;
    r->job_count = 0;
    r->filler = 0;
    return count;
}

/* A run that is merely unwanted may be inside one long operator, and about to end by itself. */
static uint64_t grace_for(const model *m, cancel_cause why) {
    if (why == CANCEL_OVERDUE) return GRACE;
    return m->longest_run == 0 ? GRACE_FOR_FIRST_RUN : MAX(2 * GRACE, 2 * m->longest_run);
}

void run_cancel(replica *r, cancel_cause why) {
    LIST_EACH (&r->jobs, job, link, j)
        if (!j->cancelled) return;
    if (r->job_count > 0) instance_cancel(&r->instance, grace_for(r->model, why));
}

/* Only real inputs show some models for what they are. */
static void stop_batching(model *m) {
    m->rows_independent = false;
    if (!m->batching) return;
    m->batching = false;
    m->batching_reason = "its outputs do not always have a row for each input row";
    log_write(LOG_WARNING, m->name, "is no longer batched: %s", m->batching_reason);
}

static void count_run(const replica *r, const list *jobs, const outcome *o) {
    model *m = r->model;
    bool by_rows = m->batching || model_has_batch_axis(m);
    uint64_t total = 0;
    LIST_EACH (jobs, job, link, j) {
        if (j->trial) return;
        uint64_t rows = by_rows ? (uint64_t)MAX(j->rows, 1) : 1;
        stats_count_share(m->stats, rows, r->started_at - j->queued_at, &o->times);
        total += rows;
    }
    stats_count_run(m->stats, total, o->path, &o->times);
}

static void note_path(replica *r, const job *first, const outcome *o) {
    r->tuning.asked = o->asks_for_tuning;
    if (first->died_on > o->path)
        tuning_drop(r->model, r->site, first->died_on,
                    "a request that a plain run answers has ended a runner that had a better path");
}

void run_finish(replica *r, outcome *o, const error *err) {
    model *m = r->model;
    list jobs;
    int64_t filler = r->filler;
    size_t count = run_take_jobs(r, &jobs);
    if (o) note_path(r, LIST_FIRST(&jobs, job, link), o);

    if ((count > 1 || filler > 0) && !(o && batching_can_split(&jobs, filler, o))) {
        /* One job's inputs may be at fault, and the others must neither fail nor see its error. */
        if (o) stop_batching(m);
        LIST_EACH (&jobs, job, link, j)
            j->alone = true;
        queue_retry(m, &jobs);
        return;
    }
    if (o) {
        m->crashes = 0;
        m->longest_run = MAX(m->longest_run, o->times.run + 1);
        count_run(r, &jobs, o);
        batching_split(&jobs, count, filler, o);
        per_core_note_run(m, o->times.run);
    }
    uint64_t now = clock_now();
    LIST_EACH (&jobs, job, link, j) {
        j->started_at = r->started_at;
        j->ended_at = now;
    }
    tuning_go_on(m);
    /* First give the worker more to do: it would otherwise idle while the replies are written. */
    queue_dispatch(&m->registry->scheduler);
    for (job *j; (j = LIST_FIRST(&jobs, job, link));) {
        list_remove(&j->link);
        queue_end_job(j, err);
    }
}
