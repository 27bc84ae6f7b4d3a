#include "server/models/recovery.h"

#include "server/models/fleet.h"
#include "server/models/run.h"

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

/* The replicas that shared the dead runner are all unloaded, so they can move. */
static void move_apart(replica *culprit) {
    model *m = culprit->model;
    device *d = culprit->device;
    if (culprit->instance.runner != d->shared || m->fleet->stopping) return;
    log_write(LOG_WARNING, m->name, "now has a runner of its own on %s", d->name);

    runner *apart = NULL;
    for (replica *r = m->replicas; r < m->replicas + m->replica_count; r++) {
        if (r->device != d) continue;
        if (!apart) apart = r->apart = runner_create(&d->family);
        runner_detach(&r->instance);
        runner_attach(apart, &r->instance);
    }
}

void recover_run(replica *r, blame verdict, const char *how) {
    model *m = r->model;
    list jobs;
    size_t count = run_take_jobs(r, &jobs);
    job *first = LIST_FIRST(&jobs, job, link);

    LIST_EACH (&jobs, job, link, j) {
        j->strikes += count > 1 ? verdict != BLAME_NOT : strikes_for(verdict);
        j->alone |= verdict != BLAME_NOT;
    }
    if (verdict == BLAME_CRASHED) log_write(LOG_ERROR, m->name, "crashed its runner with %s", how);
    if (verdict > BLAME_MAYBE || (verdict == BLAME_MAYBE && recovery_isolates(first)))
        move_apart(r);

    /* Made-up inputs get no second chance: nobody is waiting for their answer. */
    bool guilty = first->strikes >= STRIKES_TO_FAIL || (first->trial && verdict > BLAME_MAYBE);
    if (count == 1 && guilty) {
        error err;
        error_format(&err, ERR_INTERNAL, "model '%s' crashed on this request with %s%s", m->name,
                     how, verdict == BLAME_MAYBE ? ", perhaps for lack of memory" : "");
        list_remove(&first->link);
        queue_end_job(first, &err);
    }
    queue_retry(m, &jobs);
}

void recover_load(replica *r, blame verdict, const char *how) {
    model *m = r->model;
    m->load_strikes += strikes_for(verdict);
    if (verdict == BLAME_NOT || m->load_strikes < STRIKES_TO_ISOLATE) return;

    /* A model that has loaded before can load again, so its runner keeps trying. */
    if (m->state != MODEL_LOADING || m->load_strikes < STRIKES_TO_FAIL) {
        move_apart(r);
        return;
    }
    error err;
    error_format(&err, ERR_INTERNAL, "%s: loading it ends the runner with %s%s", m->source->file,
                 how, verdict == BLAME_MAYBE ? ", perhaps for lack of memory" : "");
    model_fail(m, &err);
}
