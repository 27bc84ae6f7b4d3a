/* What a model has done so far, for /stats and /metrics. */
#pragma once

#include "base/error.h"
#include "server/runners/outcome.h"

enum { BUCKET_COUNT = 16 };

typedef struct histogram {
    uint64_t count, sum;
    uint64_t buckets[BUCKET_COUNT]; /* not cumulative; what exceeds the last is only in `count` */
} histogram;

/* Upper bounds, rising; a zero ends a short list. */
extern const uint64_t duration_bounds[BUCKET_COUNT], row_bounds[BUCKET_COUNT];

typedef struct batch_stats {
    uint64_t rows, runs;
    run_times times;
} batch_stats;

typedef enum sequence_ending {
    SEQUENCE_FINISHED,
    SEQUENCE_RESTARTED,
    SEQUENCE_EXPIRED,
    SEQUENCE_FAILED,
    SEQUENCE_UNLOADED,
    SEQUENCE_ENDING_COUNT
} sequence_ending;

typedef struct model_stats {
    size_t sharers;
    uint64_t requests[ERR_KIND_COUNT]; /* by how they ended; ERR_NONE counts the successes */
    uint64_t success_time, failure_time;
    uint64_t rows, last_success_ms, fallbacks;
    uint64_t runs[PATH_COUNT];
    uint64_t sequences_started, sequences_ended[SEQUENCE_ENDING_COUNT];
    run_times request_times; /* a run's times count once for each request that was in it */
    histogram latency, queue_time, run_time, batch_rows;

    batch_stats *batches; /* by rising size */
    size_t batch_count;
} model_stats;

/* For NULL, makes new ones. */
model_stats *stats_share(model_stats *s);
void stats_release(model_stats *s);

void run_times_add(run_times *total, const run_times *more);

void stats_count_run(model_stats *s, uint64_t rows, run_path path, const run_times *times);
/* A request's share of a run that succeeded. */
void stats_count_share(model_stats *s, uint64_t rows, const run_times *times);
void stats_count_wait(model_stats *s, uint64_t waited);
void stats_count_request(model_stats *s, error_kind ending, uint64_t duration);
