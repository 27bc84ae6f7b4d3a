#include "server/scheduler/recovery.h"

#include "server/scheduler/replicas.h"
#include "server/scheduler/run.h"
#include "server/scheduler/tuning.h"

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

void recovery_note_load(deployment *d) {
    d->recovery.load_strikes = 0;
}

void recovery_note_success(deployment *d) {
    d->recovery.crashes = 0;
}

void recovery_give_up(deployment *d, const error *err) {
    if (d->state == MODEL_FAILED || d->scheduler->stopping) return;
    deployment_enter(d, MODEL_FAILED, err);
    replicas_retire_all(d);
    deployment_fail_waiting(d);
}

static bool may_fall_back(const replica *r) {
    const deployment *d = r->deployment;
    return d->model->options->device_choice.is_auto && d->model->settings.device_choice.is_auto &&
           !device_is_cpu(r->site->device) && !r->retired && !d->scheduler->stopping;
}

static void fall_back(replica *r, const char *why) {
    deployment *d = r->deployment;
    log_write(LOG_WARNING, d->model->name, "moves to the CPU, because on %s %s",
              r->site->device->name, why);
    d->stats->fallbacks++;
    d->recovery.load_strikes = 0;
    if (d->state == MODEL_WARMING) deployment_enter(d, MODEL_LOADING, NULL);
    tuning_stop(d);
    replicas_retire_all(d);
    replicas_place(d, d->scheduler->devices->cpu);
}

/* One bad input crashes twice, so a model that works for others needs three in a row. */
static bool keeps_crashing(const deployment *d) {
    return d->recovery.crashes >= (d->runs.longest > 0 ? 6 : 3);
}

static void fail_guilty(job *j, blame verdict, const char *how) {
    error err;
    error_format(&err, ERR_INTERNAL, "model '%s' crashed on this request with %s%s", j->model->name,
                 how, verdict == BLAME_MAYBE ? ", perhaps for lack of memory" : "");
    list_remove(&j->link);
    job_end(j, &err);
}

void recover_run(replica *r, blame verdict, const char *how) {
    deployment *d = r->deployment;
    list jobs;
    size_t count = run_take_jobs(r, &jobs);
    job *first = LIST_FIRST(&jobs, job, link);
    if (verdict == BLAME_CRASHED) {
        log_write(LOG_ERROR, d->model->name, "crashed its runner with %s", how);
        d->recovery.crashes++;
    }
    if (may_fall_back(r) && keeps_crashing(d)) fall_back(r, "it keeps crashing");

    /* What happened on a device that the model has left says nothing of a job. */
    bool counts = r->site->instances > 0 && verdict != BLAME_NOT;
    LIST_EACH (&jobs, job, link, j) {
        if (counts) j->strikes += count > 1 ? 1 : strikes_for(verdict);
        j->alone |= counts;
        if (verdict > BLAME_MAYBE && count == 1) j->died_on = r->tuning.path;
    }
    if (r->retired) runner_detach(&r->instance);
    if (counts && (verdict > BLAME_MAYBE || recovery_isolates(first)))
        replicas_move_apart(d, r->site);

    /* Made-up inputs get no second chance: nobody is waiting for their answer. */
    bool guilty = first->strikes >= STRIKES_TO_FAIL || (first->trial && verdict > BLAME_MAYBE);
    if (count == 1 && guilty) fail_guilty(first, verdict, how);
    deployment_retry(d, &jobs);
}

void recover_load(replica *r, blame verdict, const char *how) {
    deployment *d = r->deployment;
    if (verdict == BLAME_NOT || r->retired) return;
    d->recovery.load_strikes += strikes_for(verdict);
    if (d->recovery.load_strikes < STRIKES_TO_ISOLATE) return;

    /* A model that has loaded before can load again, so its runner keeps trying. */
    bool hopeless = d->recovery.load_strikes >= STRIKES_TO_FAIL &&
                    (d->state == MODEL_LOADING || r->spare || may_fall_back(r));
    if (!hopeless) {
        replicas_move_apart(d, r->site);
        return;
    }
    error err;
    error_format(&err, ERR_UNSUPPORTED, "%s: loading it ends the runner with %s%s",
                 d->model->origin, how,
                 verdict == BLAME_MAYBE ? ", perhaps for lack of memory" : "");
    recover_failed_load(r, &err);
}

void recover_failed_load(replica *r, const error *err) {
    deployment *d = r->deployment;
    if (r->spare) {
        /* Stopping cancels a load, which is no fault. */
        if (!d->scheduler->stopping)
            log_write(LOG_WARNING, d->model->name, "gets no spare instance: %s", err->text);
        replicas_give_up_spare(r);
    } else if (err->kind == ERR_UNSUPPORTED && may_fall_back(r)) {
        error why = *err;
        error_prepend(&why, "it does not load");
        fall_back(r, why.text);
    } else {
        recovery_give_up(d, err);
    }
}
