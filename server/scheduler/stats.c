#include "server/scheduler/stats.h"

#include <stdlib.h>

#include "base/clock.h"

/* Sizes past this many different ones are left out of `batches`, since clients choose them. */
enum { MOST_BATCH_SIZES = 256 };

const uint64_t duration_bounds[BUCKET_COUNT] = {
    100 * MICROSECOND,  250 * MICROSECOND,  500 * MICROSECOND, 1 * MILLISECOND,
    2500 * MICROSECOND, 5 * MILLISECOND,    10 * MILLISECOND,  25 * MILLISECOND,
    50 * MILLISECOND,   100 * MILLISECOND,  250 * MILLISECOND, 500 * MILLISECOND,
    1 * SECOND,         2500 * MILLISECOND, 10 * SECOND,       60 * SECOND,
};
const uint64_t row_bounds[BUCKET_COUNT] = {1, 2, 4, 8, 16, 32, 64, 128, 256};

static void observe(histogram *h, const uint64_t *bounds, uint64_t value) {
    h->count++;
    h->sum += value;
    size_t i = 0;
    while (i < BUCKET_COUNT && value > bounds[i])
        i++;
    if (i < BUCKET_COUNT) h->buckets[i]++;
}

void run_times_add(run_times *total, const run_times *more) {
    total->input += more->input;
    total->run += more->run;
    total->output += more->output;
}

model_stats *stats_share(model_stats *s) {
    if (!s) s = xcalloc(1, sizeof *s);
    s->sharers++;
    return s;
}

void stats_release(model_stats *s) {
    if (--s->sharers > 0) return;
    free(s->batches);
    free(s);
}

static batch_stats *batches_of(model_stats *s, uint64_t rows) {
    size_t i = 0;
    while (i < s->batch_count && s->batches[i].rows < rows)
        i++;
    if (i < s->batch_count && s->batches[i].rows == rows) return &s->batches[i];
    if (s->batch_count == MOST_BATCH_SIZES) return NULL;

    s->batches = xrealloc(s->batches, s->batch_count + 1, sizeof *s->batches);
    memmove(&s->batches[i + 1], &s->batches[i], (s->batch_count++ - i) * sizeof *s->batches);
    s->batches[i] = (batch_stats){.rows = rows};
    return &s->batches[i];
}

void stats_count_run(model_stats *s, uint64_t rows, run_path path, const run_times *times) {
    s->runs[path]++;
    observe(&s->run_time, duration_bounds, times->run);
    observe(&s->batch_rows, row_bounds, rows);
    s->last_success_ms = clock_read(CLOCK_REALTIME) / MILLISECOND;
    batch_stats *sized = batches_of(s, rows);
    if (!sized) return;
    sized->runs++;
    run_times_add(&sized->times, times);
}

void stats_count_share(model_stats *s, uint64_t rows, const run_times *times) {
    s->rows += rows;
    run_times_add(&s->request_times, times);
}

void stats_count_wait(model_stats *s, uint64_t waited) {
    observe(&s->queue_time, duration_bounds, waited);
}

void stats_count_request(model_stats *s, error_kind ending, uint64_t duration) {
    s->requests[ending]++;
    *(ending == ERR_NONE ? &s->success_time : &s->failure_time) += duration;
    observe(&s->latency, duration_bounds, duration);
}
