#include "server/scheduler/recovery.h"

#include "server/models/batching_proof.h"
#include "server/models/registry.h"
#include "server/scheduler/run.h"

/* A death counts as one strike against whatever was running, and as two where the runner named the
 * culprit. So a job fails at its second proven crash, but lives through three kills from outside.
 */
enum { STRIKES_TO_ISOLATE = 2, STRIKES_TO_FAIL = 4 };

static unsigned strikes_for(blame verdict) {
    return verdict == BLAME_NOT ? 0 : verdict == BLAME_MAYBE ? 1 : 2;
}

bool recovery_isolates(const job *j) {
    return j->strikes >= STRIKES_TO_ISOLATE;
}

static bool may_fall_back(const replica *r) {
    const model *m = r->model;
    return m->registry->options->device_choice.is_auto && m->settings.device_choice.is_auto &&
           !device_is_cpu(r->site->device) && !r->retired && !m->registry->stopping;
}

static void fall_back(replica *r, const char *why) {
    model *m = r->model;
    log_write(LOG_WARNING, m->name, "moves to the CPU, because on %s %s", r->site->device->name,
              why);
    m->stats->fallbacks++;
    m->load_strikes = 0;
    if (m->state == MODEL_WARMING) m->state = MODEL_LOADING;
    batching_proof_abandon(m->proof);
    m->tuning.started_at = 0;
    replicas_retire_all(m);
    replicas_place(m, m->registry->devices.cpu);
}

/* One bad input crashes twice, so a model that works for others needs three in a row. */
static bool keeps_crashing(const model *m) {
    return m->crashes >= (m->longest_run > 0 ? 6 : 3);
}

static void fail_guilty(job *j, blame verdict, const char *how) {
    error err;
    error_format(&err, ERR_INTERNAL, "model '%s' crashed on this request with %s%s", j->model->name,
                 how, verdict == BLAME_MAYBE ? ", perhaps for lack of memory" : "");
    list_remove(&j->link);
    queue_end_job(j, &err);
}

void recover_run(replica *r, blame verdict, const char *how) {
    model *m = r->model;
    list jobs;
    size_t count = run_take_jobs(r, &jobs);
    job *first = LIST_FIRST(&jobs, job, link);
    if (verdict == BLAME_CRASHED) {
        log_write(LOG_ERROR, m->name, "crashed its runner with %s", how);
        m->crashes++;
    }
    if (may_fall_back(r) && keeps_crashing(m)) fall_back(r, "it keeps crashing");

    /* What happened on a device that the model has left says nothing of a job. */
    bool counts = r->site->instances > 0 && verdict != BLAME_NOT;
    LIST_EACH (&jobs, job, link, j) {
        if (counts) j->strikes += count > 1 ? 1 : strikes_for(verdict);
        j->alone |= counts;
        if (verdict > BLAME_MAYBE && count == 1) j->died_on = r->tuning.path;
    }
    if (r->retired) runner_detach(&r->instance);
    if (counts && (verdict > BLAME_MAYBE || recovery_isolates(first)))
        replicas_move_apart(m, r->site);

    /* Made-up inputs get no second chance: nobody is waiting for their answer. */
    bool guilty = first->strikes >= STRIKES_TO_FAIL || (first->trial && verdict > BLAME_MAYBE);
    if (count == 1 && guilty) fail_guilty(first, verdict, how);
    queue_retry(m, &jobs);
}

void recover_load(replica *r, blame verdict, const char *how) {
    model *m = r->model;
    if (verdict == BLAME_NOT || r->retired) return;
    m->load_strikes += strikes_for(verdict);
    if (m->load_strikes < STRIKES_TO_ISOLATE) return;

    /* A model that has loaded before can load again, so its runner keeps trying. */
    bool hopeless = m->load_strikes >= STRIKES_TO_FAIL &&
                    (m->state == MODEL_LOADING || r->spare || may_fall_back(r));
    if (!hopeless) {
        replicas_move_apart(m, r->site);
        return;
    }
    error err;
    error_format(&err, ERR_UNSUPPORTED, "%s: loading it ends the runner with %s%s", m->source.file,
                 how, verdict == BLAME_MAYBE ? ", perhaps for lack of memory" : "");
    recover_failed_load(r, &err);
}

void recover_failed_load(replica *r, const error *err) {
    model *m = r->model;
    if (r->spare) {
        log_write(LOG_WARNING, m->name, "gets no spare instance: %s", err->text);
        m->spare_failed = true;
        replica_retire(r);
    } else if (err->kind == ERR_UNSUPPORTED && may_fall_back(r)) {
        error why = *err;
        error_prepend(&why, "it does not load");
        fall_back(r, why.text);
    } else {
        model_fail(m, err);
    }
}
