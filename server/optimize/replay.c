#include "server/optimize/replay.h"

#include <stdlib.h>

#include "server/models/trial_job.h"
#include "server/optimize/pass.h"

typedef struct replay {
    pass pass;
    sample_range samples;
    request_step *after_run;
    const model_info *reader;
    const measure *measure;
    comparison *comparisons;
    uint64_t *quickest;
} replay;

static replay *replay_of(const request *r) {
    return CONTAINER_OF(pass_of(r), replay, pass);
}

static void run_again(request *r) {
    const replay *p = replay_of(r);
    pass_run_like(r, &p->samples.items[pass_index(r)]->job, p->after_run);
}

static bool compare(request *r, error *err) {
    const replay *p = replay_of(r);
    const fed_sample *s = p->samples.items[pass_index(r)];
    answer given = {0};
    bool is_read = answer_read(r, p->reader, &s->facts, &given, err);
    p->comparisons[pass_index(r)] =
        measure_compare(p->measure, &s->answer, is_read ? &given : NULL);
    answer_free(&given);
    return is_read || err->kind == ERR_INVALID;
}

static void start_comparing(request *r) {
    request_do(r, ALWAYS_HEAVY, compare, pass_succeed);
}

bool replay_judge(const sample_set *s, sample_range which, model *m, const measure *by,
                  agreement *out, error *err) {
    replay p = {{s->core, m, which.count, .start = run_again},
                which,
                start_comparing,
                /* A bare graph has no task of its own. */
                .reader = m->runs_like ? &s->model->info : &m->info,
                .measure = by,
                .comparisons = xcalloc(which.count, sizeof(comparison))};
    bool ok = pass_run(&p.pass, err);
    if (ok) *out = measure_sum_up(by, p.comparisons, which.count);
    free(p.comparisons);
    return ok;
}

static void note_time(request *r) {
    uint64_t *quickest = &replay_of(r)->quickest[pass_index(r)];
    *quickest = MIN(*quickest, trial_job_cost(r->job));
    pass_succeed(r);
}

bool replay_time(const sample_set *s, sample_range which, model *m, uint64_t *quickest,
                 error *err) {
    replay p = {{s->core, m, which.count, .one_at_a_time = true, .start = run_again},
                which,
                .after_run = note_time};
    p.quickest = quickest;
    return pass_run(&p.pass, err);
}
