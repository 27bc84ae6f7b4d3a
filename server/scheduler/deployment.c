#include "server/scheduler/deployment.h"

void deployment_init(deployment *d) {
    queue_init(&d->queue, d->scheduler, d->model);
    list_init(&d->replicas);
    list_init(&d->retired);
}

void deployment_enter(deployment *d, model_state state, const error *failure) {
    d->state = state;
    if (failure) d->failure = *failure;
    d->events->state_changed(d);
}

bool deployment_check_open(const deployment *d, error *err) {
    if (d->state == MODEL_FAILED)
        return error_set(err, ERR_UNAVAILABLE, "model '%s' failed to load: %s", d->model->name,
                         d->failure.text);
    if (d->state != MODEL_READY)
        return error_set(err, ERR_UNAVAILABLE, "model '%s' is still loading", d->model->name);

    const char *why = "it has stopped";
    LIST_EACH (&d->replicas, replica, link, each) {
        const runner *r = each->instance.runner;
        if (r && !runner_failure(r)) return true;
        if (r) why = runner_failure(r)->text;
    }
    const device *first = deployment_device(d);
    return error_set(err, ERR_UNAVAILABLE, "model '%s' has no working device: %s: %s",
                     d->model->name, first ? first->name : "none", why);
}

bool deployment_check_ready(const deployment *d, error *err) {
    if (!deployment_check_open(d, err)) return false;
    LIST_EACH (&d->replicas, replica, link, r)
        if (r->instance.runner && runner_is_sound(r->instance.runner)) return true;
    return error_set(err, ERR_UNAVAILABLE, "model '%s' is waiting for %s to recover from a fault",
                     d->model->name, deployment_device(d)->name);
}

void deployment_fail_waiting(deployment *d) {
    error err = {ERR_UNAVAILABLE, "the server is shutting down"};
    if (!d->scheduler->stopping) deployment_check_open(d, &err);
    for (job *j; (j = LIST_FIRST(&d->queue.waiting, job, link));) {
        queue_leave(j);
        job_end(j, &err);
    }
}

void deployment_retry(deployment *d, list *jobs) {
    queue_put_back(&d->queue, jobs);
    if (d->scheduler->stopping ||
        (d->state >= MODEL_READY && !deployment_check_open(d, &(error){0})))
        deployment_fail_waiting(d);
}
