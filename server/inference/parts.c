#include "server/inference/parts.h"

#include <stdlib.h>

#include "server/inference/ensemble.h"
#include "server/inference/ensemble_account.h"
#include "server/inference/sequence.h"
#include "server/scheduler/batching.h"

/* A model that gets through this much in a brief run is no slower than the joining of its parts. */
#define QUICK_AS_A_COPY MIB

enum { FEWEST_PARTS = 5, MOST_PARTS = 256, OUTPUT_ALIGNMENT = 8 };

/* The first part runs alone, and shows how long a row takes and how large its outputs are. The
 * request's own job stands for it, so that it keeps the place in the queue. */
typedef struct split {
    request_step *next;
    job whole; /* only its inputs and their blocks; rows are cut off `rest` */
    tensor *rest;
    int64_t rows_left;
    job *parts[MOST_PARTS + 1];
    size_t count;
    size_t on_account; /* what an ensemble pays for its step's parts */
} split;

static void clear_split(void *state) {
    split *s = state;
    job_free(&s->whole);
    free(s->rest);
}

static split *split_of(const request *r) {
    return request_attachment(r, clear_split);
}

/* A batch, doubled while that stays brief: a GPU plans anew for each size. */
static int64_t rows_in_a_part(const deployment *d, int64_t least) {
    int64_t rows = (int64_t)d->model->settings.max_batch;
    while (rows < least || 2 * rows <= d->runs.brief_rows)
        rows *= 2;
    return rows;
}

static void cut_part(split *s, job *part) {
    s->rows_left -= part->rows;
    for (size_t i = 0; i < s->whole.input_count; i++) {
        tensor rows = tensor_take_rows(&s->rest[i], part->rows);
        job_add_input(part, s->whole.inputs[i].index, &rows);
    }
}

static job *add_part(request *r, int64_t rows) {
    job *part = request_add_job(r, r->model);
    part->rows = rows;
    part->priority = r->job->priority;
    part->continues = true;
    part->wants_best = r->job->wants_best;
    for (size_t i = 0; i < r->job->output_count; i++)
        job_want_output(part, r->job->wanted[i]);
    return part;
}

static size_t aligned(size_t size) {
    return (size + OUTPUT_ALIGNMENT - 1) / OUTPUT_ALIGNMENT * OUTPUT_ALIGNMENT;
}

static size_t joined_size(const split *s) {
    size_t total = 0;
    for (size_t n = 0; n < s->count; n++)
        total += job_output_bytes(s->parts[n]);
    return total + OUTPUT_ALIGNMENT * s->parts[0]->output_count;
}

static bool join(request *r, error *err) {
    const split *s = split_of(r);
    job *j = r->job;
    buffer all = {0};
    if (!buffer_try_reserve(&all, joined_size(s), err)) return false;
    for (size_t i = 0; i < j->output_count; i++) {
        size_t start = all.size = aligned(all.size);
        for (size_t n = 0; n < s->count; n++)
            buffer_append(&all, s->parts[n]->outputs[i].data, s->parts[n]->outputs[i].size);
        j->outputs[i].shape.dims[0] = s->whole.rows;
        j->outputs[i].data = all.data + start;
        j->outputs[i].size = all.size - start;
    }
    free(j->copied);
    j->copied = all.data;
    return true;
}

/* An ensemble is about to charge for the outputs itself. */
static void hand_over(request *r) {
    const split *s = split_of(r);
    if (s->on_account > 0) account_refund(account_of(r), s->on_account);
    s->next(r);
}

static void finish(request *r) {
    split *s = split_of(r);
    r->job->ended_at = s->parts[s->count - 1]->ended_at;
    for (; s->count > 1; s->count--)
        request_drop_job(s->parts[s->count - 1]);
    job_free(&s->whole);
    hand_over(r);
}

/* For outputs that are not a row for each row, or that are too large for one run. */
static void run_whole(request *r) {
    split *s = split_of(r);
    job *j = r->job;
    job_free_outputs(j);
    job_move_inputs(&s->whole, j);
    j->continues = true;
    request_run_jobs(r, &r->job, 1, hand_over);
}

static bool parts_fit_together(const split *s) {
    for (size_t n = 0; n < s->count; n++) {
        for (size_t i = 0; i < s->parts[n]->output_count; i++) {
            const shape *given = &s->parts[n]->outputs[i].shape;
            if (given->rank == 0 || given->dims[0] != s->parts[n]->rows ||
                !shape_equal(given, &s->parts[0]->outputs[i].shape, 1))
                return false;
        }
    }
    return true;
}

static void after_rest(request *r) {
    if (parts_fit_together(split_of(r)))
        request_do(r, joined_size(split_of(r)) / 16, join, finish);
    else
        run_whole(r);
}

static void run_rest(request *r) {
    split *s = split_of(r);
    request_run_jobs(r, s->parts + 1, s->count - 1, after_rest);
}

static bool cut_rest(request *r, error *err) {
    (void)err;
    split *s = split_of(r);
    for (size_t n = 1; n < s->count; n++)
        cut_part(s, s->parts[n]);
    return true;
}

/* Strings must be walked to be cut. */
static size_t cutting_cost(const job *j) {
    size_t cost = 0;
    for (size_t i = 0; i < j->input_count; i++)
        if (j->inputs[i].tensor.type == TYPE_BYTES) cost += j->inputs[i].tensor.size / 4;
    return cost;
}

static void plan_rest(request *r) {
    split *s = split_of(r);
    int64_t rows = rows_in_a_part(&r->model->deployment, s->rows_left / MOST_PARTS + 1);
    for (int64_t left = s->rows_left; left > 0; left -= rows)
        s->parts[s->count++] = add_part(r, MIN(rows, left));
    request_do(r, cutting_cost(&s->whole), cut_rest, run_rest);
}

static void await_room(request *r, size_t size) {
    ensemble_account *account = account_of(r);
    if (account) {
        split_of(r)->on_account = size;
        account_await(account, r, size, plan_rest);
    } else {
        request_await_room(r, split_of(r)->whole.bytes + size, plan_rest);
    }
}

static void after_first(request *r) {
    const split *s = split_of(r);
    double outputs =
        (double)job_output_bytes(r->job) / (double)r->job->rows * (double)s->whole.rows;
    if (!parts_fit_together(s) || outputs > (double)r->job->model->options->max_output)
        run_whole(r);
    else
        await_room(r, 2 * (size_t)outputs);
}

static void run_first(request *r) {
    request_run_jobs(r, &r->job, 1, after_first);
}

static bool cut_first(request *r, error *err) {
    (void)err;
    cut_part(split_of(r), r->job);
    return true;
}

static bool is_worth_cutting(const deployment *d, const job *j) {
    int64_t brief = d->runs.brief_rows;
    return d->batching.on && d->batching.rows_independent &&
           j->rows > MAX((int64_t)j->model->settings.max_batch, FEWEST_PARTS * brief) &&
           j->bytes / (size_t)j->rows * (size_t)brief < QUICK_AS_A_COPY;
}

static void run_stateless(request *r, request_step *next) {
    const deployment *d = &r->model->deployment;
    job *j = r->job;
    batching_measure(j);
    if (!is_worth_cutting(d, j)) {
        request_run_jobs(r, &r->job, 1, next);
        return;
    }
    split *s = request_attach(r, sizeof *s, clear_split);
    *s = (split){.next = next, .rows_left = j->rows, .parts = {j}, .count = 1};
    job_init(&s->whole, j->model, j->arena, NULL);
    job_move_inputs(j, &s->whole);
    s->whole.rows = j->rows;
    s->rest = xcalloc(s->whole.input_count, sizeof *s->rest);
    for (size_t i = 0; i < s->whole.input_count; i++)
        s->rest[i] = s->whole.inputs[i].tensor;
    j->rows = rows_in_a_part(d, 1);
    request_do(r, cutting_cost(&s->whole), cut_first, run_first);
}

static void run_now(request *r, request_step *next) {
    if (r->steps)
        ensemble_start(r, run_now, next);
    else if (model_keeps_sequences(&r->model->info))
        sequence_run(r, next);
    else
        run_stateless(r, next);
}

void request_run(request *r, request_step *next) {
    if (takes_sequences(r->model, r->steps))
        sequence_await_turn(r, run_now, next);
    else
        run_now(r, next);
}
