#include "server/inference/resolve.h"

#include "base/clock.h"
#include "server/inference/sequence.h"

/* NULL unless the request must wait for it. */
static version_set *set_to_await(const request *r) {
    const registry *reg = r->core->registry;
    if (reg->options->control != CONTROL_ON_DEMAND) return NULL;
    version_set *s = registry_find_versions(reg, buffer_view(&r->model_name), &(error){0});
    if (!s) return NULL;
    s->used_at = clock_now();
    if (!s->wanted) version_set_ask(s);
    const model *m = version_set_find(s, bytes_of(r->model_version));
    return (m && m->serving) || version_set_is_settled(s) ? NULL : s;
}

bool request_find_model(request *r, error *err) {
    if (r->model || set_to_await(r)) return true;
    model *m = registry_find(r->core->registry, buffer_view(&r->model_name),
                             bytes_of(r->model_version), err);
    if (!m) return false;
    request_use_model(r, m);
    return model_check_open(m, err) && (!r->job || queue_check_room(&m->deployment.queue, err));
}

static void look_again(request *r) {
    error err;
    if (!request_find_model(r, &err) || (r->job && !request_take_place(r, &err))) {
        request_fail(r, &err);
    } else if (r->model) {
        sequence_note_arrival(r);
        r->with_model(r);
    } else {
        request_wait(r, &r->core->registry->waiters, look_again);
    }
}

void request_await_model(request *r, request_step *next) {
    r->with_model = next;
    look_again(r);
}
