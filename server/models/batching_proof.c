#include "server/models/batching_proof.h"

#include <assert.h>
#include <stdlib.h>

#include "config/text_inputs.h"
#include "server/event/loop.h"
#include "server/models/trial_job.h"
#include "server/scheduler/batching.h"
#include "server/scheduler/dispatch.h"
#include "server/scheduler/tuning.h"

#define TIME_LIMIT (10 * SECOND)
/* Runs slower than this would spend the limit, and have little to gain. */
#define SLOWEST_RUN (400 * MILLISECOND)
/* Timings shorter than this are taken again before they are held against batching. */
#define NOISY_BELOW (100 * MILLISECOND)

enum { PROBES = 6, TIMING_ROUNDS = 3, PERCENT_TO_BEAT = 85 };
/* Both limits are this much longer off the CPU, where a shape's first run may tune or compile, and
 * for text, so that a busy machine does not decide how it is served. */
enum { LEEWAY = 6 };

typedef struct trial {
    job job;
    batching_proof *proof;
} trial;

typedef void step(batching_proof *p);

struct batching_proof {
    batching_proof **holder;
    deployment *deployment;
    model_info *model;
    struct batching verdict;
    uv_timer_t *limit;
    size_t outstanding; /* jobs in the queue; the proof lives until they are back */
    step *next;         /* NULL once it has concluded */

    uint64_t leeway;
    replica *first, *warming;
    size_t lengths_tried, singles_done, rounds;
    bool is_planned; /* the latest trial's shape has been run once before */
    size_t parity;   /* of the probes that keep their values among other neighbours */
    int64_t warmed_rows;
    sample how;
    trial singles[PROBES], merged[PROBES], mixed[PROBES];
    uint64_t best_singles, best_merged;
};

static void destroy(batching_proof *p) {
    for (size_t i = 0; i < PROBES; i++) {
        job_free(&p->singles[i].job);
        job_free(&p->merged[i].job);
        job_free(&p->mixed[i].job);
    }
    loop_free_handle(p->limit);
    free(p);
}

/* Drops one hold on the proof, and goes on when that was the last. */
static void advance(batching_proof *p) {
    while (--p->outstanding == 0) {
        if (!p->next) {
            destroy(p);
            return;
        }
        p->outstanding++;
        p->next(p);
    }
}

static void on_trial_done(job *j) {
    advance(CONTAINER_OF(j, trial, job)->proof);
}

static void init_trial(batching_proof *p, trial *t) {
    static const job_events events = {.done = on_trial_done};
    t->proof = p;
    job_init(&t->job, p->model, p->deployment->scheduler->devices->inputs, &events);
}

static void submit(batching_proof *p, trial *t, sample how, bool alone, replica *pinned_to) {
    job *j = &t->job;
    job_free(j);
    init_trial(p, t);
    j->trial = true;
    j->alone = alone;
    j->pinned_to = pinned_to;
    if (trial_job_fill(j, how, &j->error) && dispatch_submit(p->deployment, j, &j->error))
        p->outstanding++;
}

static void finish(batching_proof *p) {
    *p->holder = NULL;
    p->next = NULL;
    uv_timer_stop(p->limit);
    /* A length that was made up is worth one shape's buffers, to learn the path, and no more. */
    tuning_start(p->deployment, sample_has_lengths(&p->model->signature) ? MIN(p->warmed_rows, 1)
                                                                         : p->warmed_rows);
}

static bool is_on_cpu(const batching_proof *p) {
    return device_is_cpu(p->first->site->device);
}

/* A GPU plans or compiles when a shape changes, so only a shape's second run says what it costs. */
static bool must_repeat(batching_proof *p) {
    return !is_on_cpu(p) && (p->is_planned = !p->is_planned);
}

/* Moves `warming` on. After the last replica, it is the first again, and this is false. */
static bool warm_next_replica(batching_proof *p) {
    replica *next =
        list_owner(&p->deployment->replicas, p->warming->link.next, offsetof(replica, link));
    p->warming = next ? next : p->first;
    return next;
}

static step warm_size;

static void after_warm_size(batching_proof *p) {
    const job *j = &p->singles[0].job;
    int64_t most = (int64_t)p->model->settings.max_batch;
    p->next = warm_size;
    if (!j->outcome || trial_job_cost(j) > SLOWEST_RUN * p->leeway) {
        finish(p);
    } else if (!warm_next_replica(p)) {
        p->warmed_rows = p->how.rows;
        p->how.rows = MIN(2 * p->how.rows, most);
    }
}

static void warm_size(batching_proof *p) {
    if (p->warmed_rows >= (int64_t)p->model->settings.max_batch) {
        finish(p);
        return;
    }
    p->next = after_warm_size;
    submit(p, &p->singles[0], p->how, true, p->warming);
}

static void stop_padding_text(model_info *m) {
    if (m->pads_text) text_inputs_stop_padding(&m->signature);
    m->pads_text = false;
}

static void decide(batching_proof *p, bool batching, const char *reason) {
    model_info *m = p->model;
    if (m->settings.batching == BATCHING_OFF) {
        reason = "by its settings";
    } else if (!signature_has_rows(&m->signature)) {
        reason = "not all of its tensors have a dynamic first axis";
    } else if (m->settings.batching == BATCHING_ON) {
        batching = true;
        reason = "by its settings";
        if (m->coupling)
            log_write(LOG_WARNING, m->name, "is batched by its settings, although %s", m->coupling);
    } else if (m->coupling) {
        /* Its samples were still run: they decide what clients are shown as a batch axis. */
        batching = false;
        reason = m->coupling;
    }
    p->verdict.rows_independent &= !m->coupling;
    if (!p->verdict.rows_independent) stop_padding_text(m);
    p->verdict.on = batching;
    p->verdict.reason = reason;
    batching_decide(p->deployment, p->verdict);
}

static void conclude(batching_proof *p, bool batching, const char *reason) {
    model_info *m = p->model;
    decide(p, batching, reason);
    p->how.rows = 2;
    p->warming = p->first;
    p->next = warm_size;
    if (!p->verdict.on || m->sample_length == 0 || is_on_cpu(p)) finish(p);
}

static sample probe(const batching_proof *p, size_t n) {
    sample how = p->how;
    how.kind = (unsigned)n + 1;
    how.rows = n == 3 ? 2 : 1;
    how.extra = n == 1 || n == 4 ? MIN(how.length - 1, 2) : 0;
    return how;
}

static rounding usual_rounding(const batching_proof *p) {
    return p->first->site->device->hardware.is_gpu ? ROUNDING_HALF : ROUNDING_ORDER;
}

static bool ran_together(const trial *trials) {
    for (size_t i = 0; i < PROBES; i++)
        if (!trials[i].job.outcome || trials[i].job.batched_with != PROBES) return false;
    return true;
}

static bool merged_agree(const batching_proof *p, rounding allowed) {
    for (size_t i = 0; i < PROBES; i++)
        if (!trial_jobs_agree(&p->singles[i].job, &p->merged[i].job, allowed)) return false;
    return true;
}

static step run_single, after_single, run_merged, run_mixed;

static void judge_speed(batching_proof *p) {
    uint64_t singles = 0, merged = trial_job_cost(&p->merged[0].job);
    for (size_t i = 0; i < PROBES; i++)
        singles += trial_job_cost(&p->singles[i].job);
    p->best_singles = MIN(p->best_singles, singles);
    p->best_merged = MIN(p->best_merged, merged);

    if (p->best_merged * 100 < p->best_singles * PERCENT_TO_BEAT ||
        p->model->settings.batching == BATCHING_ON) {
        conclude(p, true, "merged runs give the same answers, faster");
    } else if (model_keeps_sequences(p->model) || p->model->text.takes_text) {
        /* sequence_batching asks for batches, as dynamic_batching does. And only texts of like
         * length share a run, which costs them next to nothing: so a loss here would be another
         * process's doing, or true only of the length that was made up. */
        conclude(p, true, "merged runs give the same answers");
    } else if (++p->rounds < TIMING_ROUNDS && p->best_singles < NOISY_BELOW) {
        p->singles_done = 0;
        p->next = run_single;
    } else {
        conclude(p, false, "merged runs are no faster");
    }
}

/* The padding may be all that is at fault, and texts of one length could then still be merged. */
static void try_unpadded(batching_proof *p) {
    log_write(
        LOG_INFO, p->model->name,
        "gives other answers when a text is padded, so only texts of one length can share a run");
    stop_padding_text(p->model);
    p->singles_done = p->parity = 0;
    p->next = run_single;
}

static void conclude_coupled(batching_proof *p) {
    if (p->model->pads_text) {
        try_unpadded(p);
        return;
    }
    p->model->rows_coupled |= p->model->settings.batching == BATCHING_AUTO;
    p->verdict.rows_independent = false;
    conclude(p, false, "merging requests changes their answers");
}

/* Trees and counts of words give one answer for all that lies outside what they were trained on,
 * as made-up inputs may. Their operators, which take a row at a time, must then be proof enough. */
static bool ignores_the_unfamiliar(const model_info *m) {
    return operators_include_any(&m->operators, "TfIdfVectorizer " TREE_OPERATORS);
}

static void after_agreement(batching_proof *p) {
    bool all_alike = !ignores_the_unfamiliar(p->model);
    for (size_t i = 1; i < PROBES; i++)
        if (p->singles[i].job.rows == 1)
            all_alike &=
                trial_jobs_agree(&p->singles[i].job, &p->singles[0].job, usual_rounding(p));
    p->verdict.rows_independent = !all_alike;
    /* Rows that are all alike could be mixed in any way, and no one would know. */
    if (all_alike)
        conclude(p, false, "made-up inputs all give one answer, which proves nothing");
    else
        judge_speed(p);
}

static void after_mixed(batching_proof *p) {
    bool same = ran_together(p->mixed);
    for (size_t i = p->parity; same && i < PROBES; i += 2)
        same = trial_jobs_agree(&p->merged[i].job, &p->mixed[i].job, ROUNDING_ORDER);
    p->parity = !p->parity;
    p->next = !same ? conclude_coupled : p->parity ? run_mixed : after_agreement;
}

/* Another batch size takes other kernels, whose rounding can grow past any tolerance that would
 * still show coupled rows. At one size they are the same, so there only the neighbours change. */
static void run_mixed(batching_proof *p) {
    p->next = after_mixed;
    for (size_t i = 0; i < PROBES; i++) {
        sample how = probe(p, i);
        if (i % 2 != p->parity) how.kind += PROBES + 1;
        submit(p, &p->mixed[i], how, false, p->first);
    }
}

static void after_merged(batching_proof *p) {
    p->next = conclude_coupled;
    if (!ran_together(p->merged)) return;
    if (must_repeat(p))
        p->next = run_merged;
    else if (merged_agree(p, usual_rounding(p)))
        p->next = after_agreement;
    else if (usual_rounding(p) == ROUNDING_HALF && merged_agree(p, ROUNDING_DEEP))
        p->next = run_mixed;
}

static void run_merged(batching_proof *p) {
    p->next = after_merged;
    /* A filled job waits for the loop to turn, so these all meet in the queue. */
    for (size_t i = 0; i < PROBES; i++)
        submit(p, &p->merged[i], probe(p, i), false, p->first);
}

static void run_single(batching_proof *p) {
    p->next = after_single;
    submit(p, &p->singles[p->singles_done], probe(p, p->singles_done), true, p->first);
}

/* Some integer inputs take nothing above 1 (a mask, a token type), so try varying one at a time. */
static bool vary_next_input(batching_proof *p) {
    const spec_list *inputs = &p->model->signature.inputs;
    while (++p->how.varied < inputs->count) {
        const tensor_spec *spec = &inputs->items[p->how.varied];
        if (spec->presence == REQUIRED && datatype_is_integer(spec->type)) return true;
    }
    return false;
}

static void after_single(batching_proof *p) {
    const job *j = &p->singles[p->singles_done].job;
    if (j->outcome && must_repeat(p)) {
        p->next = run_single;
    } else if (j->outcome && trial_job_cost(j) > SLOWEST_RUN * p->leeway) {
        conclude(p, false, "its runs are too slow to try merged");
    } else if (j->outcome) {
        p->next = ++p->singles_done < PROBES ? run_single : run_merged;
    } else if (j->error.kind == ERR_INVALID && vary_next_input(p)) {
        p->singles_done = 0;
        p->next = run_single;
    } else {
        conclude(p, false, "it fails on made-up inputs");
    }
}

static step warm_up;

static void after_warm_up(batching_proof *p) {
    model_info *m = p->model;
    const job *j = &p->singles[0].job;
    if (!j->outcome) {
        log_write(LOG_DEBUG, m->name, "failed on made-up inputs: %s", j->error.text);
        p->how.length = sample_length(&m->signature, ++p->lengths_tried);
        if (j->error.kind == ERR_INVALID && p->how.length > 0)
            p->next = warm_up;
        else
            conclude(p, false, "it fails on made-up inputs");
        return;
    }
    m->sample_length = p->how.length;
    p->warmed_rows = 1;
    /* Off the CPU, what it finds also decides whether batches may be filled up. And no
     * setting vouches for the padding of texts. */
    bool needs_proof = m->settings.batching == BATCHING_AUTO ||
                       (m->settings.batching == BATCHING_ON && (!is_on_cpu(p) || m->pads_text));
    p->verdict.rows_independent = !needs_proof && m->settings.batching == BATCHING_ON;
    if (warm_next_replica(p))
        p->next = warm_up;
    else if (needs_proof && signature_has_rows(&m->signature))
        p->next = run_single;
    else
        conclude(p, false, NULL);
}

static void warm_up(batching_proof *p) {
    p->next = after_warm_up;
    submit(p, &p->singles[0], p->how, true, p->warming);
}

static void skip_trials(batching_proof *p) {
    conclude(p, false, "it was not tried");
}

void batching_proof_abandon(batching_proof *p) {
    if (!p) return;
    p->outstanding++;
    if (p->how.rows == 1) decide(p, false, "its runs are too slow to try merged");
    finish(p);
    for (size_t i = 0; i < PROBES; i++) {
        dispatch_cancel(&p->singles[i].job, CANCEL_UNWANTED);
        dispatch_cancel(&p->merged[i].job, CANCEL_UNWANTED);
        dispatch_cancel(&p->mixed[i].job, CANCEL_UNWANTED);
    }
    advance(p);
}

static void on_time_limit(uv_timer_t *timer) {
    batching_proof_abandon(timer->data);
}

void batching_proof_start(batching_proof **holder, deployment *d, model_info *m,
                          bool skips_trials) {
    batching_proof *p = *holder = xcalloc(1, sizeof *p);
    p->holder = holder;
    p->deployment = d;
    p->model = m;
    p->first = p->warming = LIST_FIRST(&d->replicas, replica, link);
    assert(p->first);
    p->leeway = is_on_cpu(p) && !m->text.takes_text ? 1 : LEEWAY;
    p->limit = loop_new_timer(p);
    p->how = (sample){.rows = 1, .length = sample_length(&m->signature, 0), .varied = EVERY_INPUT};
    if (m->text.takes_text) p->how.varied = m->text.ids;
    p->best_singles = p->best_merged = UINT64_MAX;
    for (size_t i = 0; i < PROBES; i++) {
        init_trial(p, &p->singles[i]);
        init_trial(p, &p->merged[i]);
        init_trial(p, &p->mixed[i]);
    }
    timer_once(p->limit, on_time_limit, TIME_LIMIT * p->leeway);
    p->next = skips_trials ? skip_trials : warm_up;
    p->outstanding = 1;
    advance(p);
}
