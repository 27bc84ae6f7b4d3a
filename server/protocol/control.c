#include "server/protocol/control.h"

#include <stdlib.h>

/* For a request that waits for the registry more than once. */
typedef struct errand {
    uint64_t awaited_scan;
    request_step *after_scan, *next;
} errand;

static void clear_errand(void *e) {
    (void)e;
}

static errand *errand_of(const request *r) {
    return request_attachment(r, clear_errand);
}

static const errand *start_scan(request *r, request_step *after_scan, request_step *next) {
    errand *e = request_attach(r, sizeof *e, clear_errand);
    *e = (errand){watcher_scan_now(&r->core->registry->watcher), after_scan, next};
    return e;
}

static void await_scan(request *r) {
    registry *reg = r->core->registry;
    if (reg->watcher.ended < errand_of(r)->awaited_scan)
        request_wait(r, &reg->waiters, await_scan);
    else
        errand_of(r)->after_scan(r);
}

static version_set *find_versions(const request *r, error *err) {
    return registry_find_versions(r->core->registry, buffer_view(&r->model_name), err);
}

bool control_check_mode(const options *o, error *err) {
    return o->control == CONTROL_EXPLICIT || o->control == CONTROL_ON_DEMAND ||
           error_set(err, ERR_UNAVAILABLE,
                     "loading and unloading by request is off; start inferd with "
                     "--model-control-mode explicit");
}

bool control_set_parameter(control_order *order, const parameter *p, error *err) {
    /* Triton's "dependents" are a pipeline's steps. */
    if (parameter_is(p, "unload_dependents")) order->unloads_steps = p->is_true;
    /* Whoever could send a model could run any graph, and read any file as its weights. */
    if (parameter_is(p, "config") || bytes_start_with(p->name, bytes_of("file:")))
        return error_set(err, ERR_INVALID,
                         "a request cannot carry a config or files; put them in the repository");
    return true;
}

static bool check_loaded(const version_set *s, error *err) {
    if (!s->wanted)
        return error_set(err, ERR_INVALID, "model '%s' was unloaded while it loaded", s->name);
    const error *failure = version_set_failure(s);
    return !failure ||
           error_set(err, ERR_INVALID, "model '%s' failed to load: %s", s->name, failure->text);
}

/* A pipeline goes on with a step's earlier files, but whoever asked wanted the new ones. */
static bool check_steps_loaded(const registry *reg, const version_set *s, error *err) {
    set_list steps = registry_list_steps(reg, s);
    bool ok = true;
    for (size_t i = 0; ok && i < steps.count; i++)
        ok = check_loaded(steps.items[i], err);
    free((void *)steps.items);
    return ok || error_within(err, "a step of '%s'", s->name);
}

static bool is_settled(const registry *reg, const version_set *s) {
    set_list steps = registry_list_steps(reg, s);
    bool settled = version_set_is_settled(s);
    for (size_t i = 0; i < steps.count; i++)
        settled &= version_set_is_settled(steps.items[i]);
    free((void *)steps.items);
    return settled;
}

static void await_load(request *r) {
    registry *reg = r->core->registry;
    error err;
    const version_set *s = find_versions(r, &err);
    if (s && !is_settled(reg, s))
        request_wait(r, &reg->waiters, await_load);
    else if (s && check_loaded(s, &err) && check_steps_loaded(reg, s, &err))
        errand_of(r)->next(r);
    else
        request_fail(r, &err);
}

static void ask_with_steps(const registry *reg, version_set *s) {
    set_list steps = registry_list_steps(reg, s);
    for (size_t i = 0; i < steps.count; i++)
        version_set_ask_as_step(steps.items[i]);
    version_set_ask(s);
    free((void *)steps.items);
}

static void load_scanned(request *r) {
    version_set *s = find_versions(r, &(error){0});
    if (s) ask_with_steps(r->core->registry, s);
    await_load(r);
}

static void rescan_with_steps(const registry *reg, version_set *s, uint64_t scan_number) {
    set_list steps = registry_list_steps(reg, s);
    for (size_t i = 0; i < steps.count; i++)
        steps.items[i]->awaited_scan = scan_number;
    s->awaited_scan = scan_number;
    free((void *)steps.items);
}

void control_load(request *r, const control_order *order, request_step *next) {
    (void)order;
    version_set *s = find_versions(r, &(error){0});
    const errand *e = start_scan(r, load_scanned, next);
    if (s) rescan_with_steps(r->core->registry, s, e->awaited_scan);
    await_scan(r);
}

void control_unload(request *r, const control_order *order, request_step *next) {
    registry *reg = r->core->registry;
    error err;
    version_set *s = find_versions(r, &err);
    if (!s) {
        request_fail(r, &err);
        return;
    }
    s->wanted = s->required = false;
    if (order->unloads_steps) registry_unload_steps(reg, s);
    registry_review_soon(reg);
    request_wait(r, &reg->waiters, next);
}

/* In the other modes, the repository is followed anyway, or not at all. */
void control_await_index(request *r, request_step *next) {
    if (r->core->registry->options->control != CONTROL_EXPLICIT) {
        next(r);
        return;
    }
    start_scan(r, next, NULL);
    await_scan(r);
}
