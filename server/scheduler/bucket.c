#include "server/scheduler/bucket.h"

#include "base/sample.h"
#include "server/scheduler/batching.h"

/* Up to this size a GPU hardly notices the rows that are added. */
enum { ALWAYS_FILLED = 8 };
/* How many smaller batches in a row keep the size that the convolutions have a plan for. */
enum { KEPT_FOR_BATCHES = 8 };

static int64_t power_of_two_within(int64_t rows) {
    return INT64_C(1) << (63 - __builtin_clzll((uint64_t)rows));
}

static int64_t bucket_for(const deployment *d, int64_t rows) {
    int64_t below = power_of_two_within(rows);
    return MAX(MIN(below == rows ? rows : 2 * below, (int64_t)d->model->settings.max_batch), rows);
}

int64_t bucket_limit(const replica *r, int64_t rows) {
    int64_t bucket = bucket_for(r->deployment, rows);
    bool fills = r->deployment->batching.rows_independent &&
                 (bucket <= ALWAYS_FILLED || 4 * rows > 3 * bucket);
    return fills || bucket == rows ? rows : power_of_two_within(rows);
}

/* cuDNN keeps one plan for each convolution, and makes another at every change of shape. A replay
 * needs none. */
static int64_t keep_to_plan(replica *r, int64_t bucket) {
    bool plans = r->site->device->provider == PROVIDER_CUDA &&
                 r->site->placement.convolutions > 0 && r->tuning.path < PATH_CAPTURED &&
                 !sample_has_lengths(&r->deployment->model->signature);
    if (plans && bucket < r->planned.rows && ++r->planned.smaller <= KEPT_FOR_BATCHES)
        return r->planned.rows;
    r->planned.smaller = 0;
    return r->planned.rows = bucket;
}

int64_t bucket_fill(replica *r) {
    const job *first = LIST_FIRST(&r->jobs, job, link);
    if (!r->deployment->batching.rows_independent || first->rows == 0 || first->alone) return 0;
    int64_t rows = 0;
    LIST_EACH (&r->jobs, job, link, j)
        rows += j->rows;
    if (rows > (int64_t)r->deployment->model->settings.max_batch) return 0;
    int64_t bucket = keep_to_plan(r, bucket_for(r->deployment, rows));
    size_t size = first->bytes / (size_t)first->rows * (size_t)bucket;
    return batching_has_room(r->deployment, size) ? bucket - rows : 0;
}
