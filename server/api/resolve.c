/* Finds the model that a call names, and holds it, so that an update cannot take it away. */
#include "base/clock.h"
#include "server/api/call.h"

/* NULL unless the call must wait for it. */
static version_set *version_set_to_await(const call *c) {
    const registry *reg = c->api->registry;
    if (reg->options->control != CONTROL_ON_DEMAND) return NULL;
    version_set *s = registry_find_versions(reg, buffer_view(&c->model_name), &(error){0});
    if (!s) return NULL;
    s->used_at = clock_now();
    if (!s->wanted) version_set_ask(s);
    const model *m = version_set_find(s, bytes_of(c->model_version));
    return (m && m->serving) || version_set_is_settled(s) ? NULL : s;
}

bool call_find_model(call *c, error *err) {
    if (c->model || version_set_to_await(c)) return true;
    model *m = registry_find(c->api->registry, buffer_view(&c->model_name),
                             bytes_of(c->model_version), err);
    if (m) c->model = c->task.job.model = model_hold(m);
    if (!m || !model_check_open(m, err)) return false;
    /* An overloaded server has no time to parse or decode what it would then refuse. */
    return !route_is(c->route, RUNS_MODEL) || queue_check_room(m, err);
}

static void look_again(task *t) {
    call *c = call_of(t);
    error err;
    if (!call_find_model(c, &err))
        call_fail(c, &err);
    else if (c->model)
        c->with_model(c);
    else
        task_wait(t, &c->api->registry->waiters, look_again);
}

void call_await_model(call *c, void (*next)(call *)) {
    c->with_model = next;
    look_again(&c->task);
}
