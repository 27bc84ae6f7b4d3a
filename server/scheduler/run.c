#include "server/scheduler/run.h"

#include "base/best_score.h"
#include "base/clock.h"

/* How long a cancelled run may go on before its runner is killed. Bystanders are waiting. */
#define GRACE (100 * MILLISECOND)
#define GRACE_FOR_FIRST_RUN (5 * SECOND)
/* A run this long holds nobody up, and what it costs to start one is lost in it. */
#define BRIEF_RUN (10 * MILLISECOND)

/* A real row again, since a model may fail on any other. */
static void put_filler(buffer *request, const replica *r, tensor rows) {
    if (r->filler == 0) return;
    tensor row = tensor_take_rows(&rows, 1);
    for (int64_t n = 0; n < r->filler; n++)
        message_put_tensor(request, r->deployment->scheduler->devices->inputs, &row);
}

void run_start(replica *r, bool exclusive) {
    const job *first = LIST_FIRST(&r->jobs, job, link);
    buffer *request =
        instance_prepare(&r->instance, first->wanted, first->output_count, first->wants_best);
    message_put(request, r->job_count + (uint64_t)r->filler);
    message_put(request, first->input_count);
    for (size_t i = 0; i < first->input_count; i++) {
        const tensor_spec *spec =
            &r->deployment->model->signature.inputs.items[first->inputs[i].index];
        message_put(request, first->inputs[i].index);
        message_put(request, spec->pad_axis);
        message_put(request, spec->pad_value);
        LIST_EACH (&r->jobs, job, link, j)
            message_put_tensor(request, j->arena, &j->inputs[i].tensor);
        put_filler(request, r, first->inputs[i].tensor);
    }
    r->started_at = clock_now();
    r->deployment->runs.exclusive = exclusive;
    r->deployment->runs.count++;
    r->site->device->running++;
    r->site->device->runs++;
    list_append(&r->deployment->scheduler->runs, &r->running);
    instance_run(&r->instance);
}

void run_give_up_slot(replica *r) {
    r->deployment->runs.exclusive = false;
    r->deployment->runs.count--;
    r->site->device->running--;
    scheduler_wake(r->deployment->scheduler);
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
static uint64_t grace_for(const deployment *d, cancel_cause why) {
    if (why == CANCEL_OVERDUE) return GRACE;
    return d->runs.longest == 0 ? GRACE_FOR_FIRST_RUN : MAX(2 * GRACE, 2 * d->runs.longest);
}

void run_cancel(replica *r, cancel_cause why) {
    LIST_EACH (&r->jobs, job, link, j)
        if (!j->cancelled) return;
    if (r->job_count > 0) instance_cancel(&r->instance, grace_for(r->deployment, why));
}

/* The runner held all of the scores, and the next job may want them. */
static double bytes_before_reduction(const job *j) {
    double total = 0;
    for (size_t i = 0; i < j->output_count; i++) {
        size_t rows = best_score_count(&j->outputs[i]);
        size_t width = datatype_width(j->model->signature.outputs.items[j->wanted[i]].type);
        if (rows > 0) total += (double)(rows * width) * best_scores(&j->outputs[i])->classes;
    }
    return total;
}

void run_note_sizes(deployment *d, const list *jobs) {
    const job *j = LIST_FIRST(jobs, job, link);
    double made = j->wants_best ? bytes_before_reduction(j) : (double)job_output_bytes(j);
    if (j->bytes > 0) d->runs.growth = made / (double)j->bytes;
}

void run_note_time(deployment *d, int64_t rows, uint64_t duration) {
    d->runs.longest = MAX(d->runs.longest, duration + 1);
    if (rows < (int64_t)d->model->settings.max_batch) return;
    /* A short run is mostly overhead, so it shows only what the model can do at least. */
    int64_t brief = (int64_t)MIN((double)rows * BRIEF_RUN / (double)(duration + 1), INT32_MAX);
    d->runs.brief_rows = duration < BRIEF_RUN / 10 ? MAX(d->runs.brief_rows, brief) : brief;
}
