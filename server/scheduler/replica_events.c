#include "server/scheduler/replica_events.h"

#include "server/scheduler/recovery.h"
#include "server/scheduler/run_end.h"
#include "server/scheduler/tuning.h"

static replica *replica_of(instance *i) {
    return CONTAINER_OF(i, replica, instance);
}

static bool all_loaded(const deployment *d) {
    LIST_EACH (&d->replicas, replica, link, r)
        if (r->instance.state < INSTANCE_IDLE) return false;
    return true;
}

static void on_load_failed(instance *i, const error *cause) {
    error err = *cause;
    error_prepend(&err, "%s", replica_of(i)->deployment->model->origin);
    recover_failed_load(replica_of(i), &err);
}

static void on_loaded(instance *i, signature *s, node_count nodes) {
    deployment *d = replica_of(i)->deployment;
    replica_of(i)->site->placement = nodes;
    recovery_note_load(d);
    tuning_restart(replica_of(i));
    if (!d->model->signature.outputs.items) {
        error err;
        if (!d->events->learn(d, s, &err)) recovery_give_up(d, &err);
    } else {
        /* Requests were checked against the old one, and name its tensors by position. */
        bool same = model_info_recognizes(d->model, s);
        signature_free(s);
        if (!same)
            on_load_failed(i, &(error){ERR_INVALID, "its inputs or outputs have changed since it "
                                                    "was first loaded"});
    }
    if (d->state == MODEL_LOADING && all_loaded(d) && !d->scheduler->stopping)
        deployment_enter(d, MODEL_WARMING, NULL);
    tuning_go_on(d);
    scheduler_wake(d->scheduler);
}

static void on_finished(instance *i, outcome *o, const error *err) {
    run_end(replica_of(i), o, err);
}

static void on_tuned(instance *i, run_path path, const char *why) {
    deployment *d = replica_of(i)->deployment;
    tuning_note_result(replica_of(i), path, why);
    tuning_go_on(d);
    scheduler_wake(d->scheduler);
}

static void on_dropped(instance *i, run_path failed, const char *why) {
    tuning_drop(replica_of(i)->deployment, replica_of(i)->site, failed, why);
}

static void on_renewed(instance *i) {
    tuning_restart(replica_of(i));
}

static void on_lost(instance *i, instance_state was, blame verdict, const char *how) {
    if (tuning_takes_blame(replica_of(i), was, verdict, how)) verdict = BLAME_NOT;
    if (was == INSTANCE_RUNNING) recover_run(replica_of(i), verdict, how);
    if (was == INSTANCE_LOADING) recover_load(replica_of(i), verdict, how);
}

static void on_stranded(instance *i, const error *why) {
    deployment *d = replica_of(i)->deployment;
    if (d->state < MODEL_READY)
        recovery_give_up(d, why);
    else if (!deployment_check_open(d, &(error){0}))
        deployment_fail_waiting(d);
}

const instance_events replica_events = {.loaded = on_loaded,
                                        .load_failed = on_load_failed,
                                        .finished = on_finished,
                                        .tuned = on_tuned,
                                        .dropped = on_dropped,
                                        .renewed = on_renewed,
                                        .lost = on_lost,
                                        .stranded = on_stranded};
