#include "server/scheduler/batching.h"

#include <stdlib.h>

/* Merging copies the inputs, and past this the copy costs more than a run of its own. */
#define MOST_BATCH_BYTES (64 * MIB)
/* Padding is work too. A GPU has work to spare, and a CPU has none. */
enum { CPU_WASTE_PERCENT = 12, GPU_WASTE_PERCENT = 100 };
/* On a CPU, sharing a run saves what a dozen tokens cost, however long the texts are. With more
 * slack than this, a text is padded that could soon have had a closer match. */
enum { CPU_SLACK_IN_TOKENS = 3 };
/* A larger run would save next to nothing, and keep its first texts waiting for its last. */
enum { CPU_MOST_TOKENS = 1024 };

static const tensor_spec *spec_of(const job *j, size_t input) {
    return &j->model->signature.inputs.items[j->inputs[input].index];
}

static size_t trimmed_axis(const job *j, size_t output) {
    return j->model->signature.outputs.items[j->wanted[output]].pad_axis;
}

/* In a batch, padding would then compete for the best score. */
static bool reduces_padded_axis(const job *j) {
    for (size_t i = 0; j->wants_best && i < j->output_count; i++)
        if (trimmed_axis(j, i) + 1 == j->model->signature.outputs.items[j->wanted[i]].shape.rank)
            return true;
    return false;
}

/* It has rows if all its inputs agree on the first axis and on any padded one, and are the ones
 * that the proof had. */
void batching_measure(job *j) {
    int64_t rows = 0;
    j->rows = j->length = 0;
    if (reduces_padded_axis(j)) return;
    for (size_t i = 0; i < j->input_count; i++) {
        const shape *s = &j->inputs[i].tensor.shape;
        size_t padded = spec_of(j, i)->pad_axis;
        if (spec_of(j, i)->presence != REQUIRED || s->rank <= padded ||
            (i > 0 && s->dims[0] != rows))
            return;
        if (padded && (s->dims[padded] == 0 || (j->length && s->dims[padded] != j->length))) return;
        if (padded) j->length = s->dims[padded];
        rows = s->dims[0];
    }
    j->rows = rows;
}

bool batching_allows(const deployment *d, const job *j) {
    return j->rows > 0 && !j->alone && (j->trial || d->batching.on);
}

/* Outputs can be charged only once they are there, so a batch must not make much at once. */
bool batching_has_room(const deployment *d, size_t input_bytes) {
    return input_bytes <= MOST_BATCH_BYTES &&
           d->runs.growth * (double)input_bytes <= (double)options_kept_memory(d->model->options);
}

void batching_decide(deployment *d, struct batching verdict) {
    d->batching = verdict;
}

void batching_stop(deployment *d) {
    d->batching.rows_independent = false;
    if (!d->batching.on) return;
    d->batching =
        (struct batching){.reason = "its outputs do not always have a row for each input row"};
    log_write(LOG_WARNING, d->model->name, "is no longer batched: %s", d->batching.reason);
}

static bool have_like_inputs(const job *a, const job *b) {
    if (a->trial != b->trial || a->wants_best != b->wants_best) return false;
    for (size_t i = 0; i < a->input_count; i++) {
        const shape *x = &a->inputs[i].tensor.shape, *y = &b->inputs[i].tensor.shape;
        if (x->rank != y->rank) return false;
        for (size_t axis = 1; axis < x->rank; axis++)
            if (x->dims[axis] != y->dims[axis] && axis != spec_of(a, i)->pad_axis) return false;
    }
    return true;
}

static bool can_take_outputs_of(const job *j, const job *other) {
    if (!j->takes_any_outputs)
        return j->output_count == other->output_count &&
               memcmp(j->wanted, other->wanted, j->output_count * sizeof *j->wanted) == 0;
    for (size_t i = 0; i < j->output_count; i++)
        if (!job_wants_output(other, j->wanted[i])) return false;
    return true;
}

static bool can_share_run(const job *first, const job *j) {
    return can_take_outputs_of(j, first) && have_like_inputs(first, j);
}

static void take_outputs_of(job *j, const job *other) {
    j->output_count = other->output_count;
    memcpy(j->wanted, other->wanted, j->output_count * sizeof *j->wanted);
}

/* An ensemble's step often reads fewer outputs than its model's other callers do. */
static void suit_outputs_to_others(const deployment *d, job *first, int64_t limit) {
    for (job *j = first; first->takes_any_outputs && (j = queue_after(j));) {
        if (j->rows > limit - first->rows || !batching_allows(d, j) || !can_share_run(j, first))
            continue;
        take_outputs_of(first, j);
        if (!j->takes_any_outputs) return;
    }
}

typedef struct extent {
    int64_t rows, longest, shortest;
    double filled;
    size_t bytes;
} extent;

static extent with_job(extent e, const job *j) {
    return (extent){e.rows + j->rows, MAX(e.longest, j->length),
                    e.shortest ? MIN(e.shortest, j->length) : j->length,
                    e.filled + (double)j->rows * (double)j->length, e.bytes + j->bytes};
}

static bool is_wasteful(extent e, const job *first, const replica *r) {
    bool has_work_to_spare = first->trial || r->site->device->hardware.is_gpu;
    if (first->model->pads_text && !has_work_to_spare)
        return e.longest - e.shortest > CPU_SLACK_IN_TOKENS || e.rows * e.longest > CPU_MOST_TOKENS;
    double most = 1 + (has_work_to_spare ? GPU_WASTE_PERCENT : CPU_WASTE_PERCENT) / 100.0;
    return (double)e.rows * (double)e.longest > most * e.filled;
}

int64_t batching_gather(job *first, int64_t limit, void (*take)(replica *, job *), replica *r) {
    extent all = with_job((extent){0}, first);
    if (first->rows < limit) suit_outputs_to_others(r->deployment, first, limit);
    job *next = queue_after(first);
    if (take) take(r, first);
    for (job *j; (j = next) && all.rows < limit;) {
        next = queue_after(j);
        if (j->rows > limit - all.rows || !batching_allows(r->deployment, j)) continue;
        extent more = with_job(all, j);
        bool fits = first->trial ? more.bytes <= MOST_BATCH_BYTES
                                 : batching_has_room(r->deployment, more.bytes);
        if (is_wasteful(more, first, r) || !fits || !can_share_run(first, j)) continue;
        all = more;
        if (!take) continue;
        take_outputs_of(j, first);
        take(r, j);
    }
    return all.rows;
}

bool batching_can_split(const list *jobs, int64_t filler, const outcome *o) {
    extent all = {.rows = filler};
    LIST_EACH (jobs, job, link, j)
        all = with_job(all, j);
    for (size_t i = 0; i < o->count; i++) {
        const shape *s = &o->outputs[i].shape;
        size_t axis = trimmed_axis(CONTAINER_OF(jobs->next, job, link), i);
        if (s->rank <= axis || s->dims[0] != all.rows || (axis && s->dims[axis] != all.longest))
            return false;
    }
    return true;
}

static size_t trimmed_size(const job *j, size_t output) {
    const tensor *t = &j->outputs[output];
    size_t axis = trimmed_axis(j, output);
    return axis && t->shape.dims[axis] != j->length
               ? t->size / (size_t)t->shape.dims[axis] * (size_t)j->length
               : 0;
}

static void trim(job *j) {
    size_t total = 0;
    for (size_t i = 0; i < j->output_count; i++)
        total += trimmed_size(j, i);
    char *to = total > 0 ? (j->copied = xmalloc(total)) : NULL;
    for (size_t i = 0; i < j->output_count; i++) {
        tensor *t = &j->outputs[i], cut = {t->type, t->shape, to, trimmed_size(j, i)};
        size_t axis = trimmed_axis(j, i);
        if (axis == 0 || t->shape.dims[axis] == j->length) continue;
        cut.shape.dims[axis] = j->length;
        if (cut.size == 0) cut.data = t->data;
        if (to) to = tensor_copy_along(t, axis, j->length, NULL, to);
        *t = cut;
    }
}

void batching_split(list *jobs, size_t count, int64_t filler, outcome *o) {
    tensor *rest = xrealloc(NULL, o->count, sizeof *rest);
    memcpy(rest, o->outputs, o->count * sizeof *rest);
    LIST_EACH (jobs, job, link, j) {
        j->outcome = outcome_retain(o);
        j->batched_with = count;
        /* What is left after the others is the last one's, whatever its shape. */
        bool is_last = j->link.next == jobs && filler == 0;
        j->outputs = is_last ? rest : xrealloc(NULL, o->count, sizeof *j->outputs);
        for (size_t i = 0; !is_last && i < o->count; i++)
            j->outputs[i] = tensor_take_rows(&rest[i], j->rows);
        if (count > 1 && j->length > 0) trim(j);
        if (is_last) return;
    }
    free(rest);
}
