#include "server/protocol/control.h"

#include <stdlib.h>

enum { LONGEST_CONFIG = 256 * KIB };

/* For a request that waits for the registry more than once. */
typedef struct errand {
    request *request;
    uint64_t awaited_scan;
    request_step *after_scan, *next;

    /* For loading. Either config may be NULL. */
    char *config, *earlier_config;
    bool has_given_config, has_loaded;
} errand;

static version_set *find_versions(const request *r, error *err) {
    return registry_find_requested(r->core->registry, buffer_view(&r->model_name), err);
}

static bool has_config(const version_set *s, const char *config) {
    return s->config && config ? strcmp(s->config, config) == 0 : s->config == config;
}

/* A config that did not load is taken back, or the next load on demand would fail by it too. */
static void clear_errand(void *state) {
    errand *e = state;
    version_set *s =
        e->has_given_config && !e->has_loaded ? find_versions(e->request, &(error){0}) : NULL;
    if (s && has_config(s, e->config)) {
        free(s->config);
        s->config = e->earlier_config;
        watcher_scan_now(&e->request->core->registry->watcher);
    } else {
        free(e->earlier_config);
    }
    free(e->config);
}

static errand *errand_of(const request *r) {
    return request_attachment(r, clear_errand);
}

static errand *start_errand(request *r, request_step *after_scan, request_step *next) {
    errand *e = request_attach(r, sizeof *e, clear_errand);
    *e = (errand){.request = r, .after_scan = after_scan, .next = next};
    return e;
}

static void await_scan(request *r) {
    registry *reg = r->core->registry;
    if (reg->watcher.ended < errand_of(r)->awaited_scan)
        request_wait(r, &reg->waiters, await_scan);
    else
        errand_of(r)->after_scan(r);
}

bool control_check_mode(const options *o, error *err) {
    return o->control == CONTROL_EXPLICIT || o->control == CONTROL_ON_DEMAND ||
           error_set(err, ERR_UNAVAILABLE,
                     "loading and unloading by request is off; start inferd with "
                     "--model-control-mode explicit");
}

static bool set_config(control_order *order, const parameter *p, error *err) {
    if (!parameter_get_text(p, &order->config, err)) return false;
    if (order->config.size > LONGEST_CONFIG)
        return error_set(err, ERR_TOO_LARGE, "'config' may have up to %d bytes", LONGEST_CONFIG);
    return order->config.size == 0 || !memchr(order->config.data, '\0', order->config.size) ||
           error_set(err, ERR_INVALID, "'config' holds a NUL, so it is not JSON");
}

bool control_set_parameter(control_order *order, const parameter *p, error *err) {
    /* Triton's "dependents" are a pipeline's steps. */
    if (parameter_is(p, "unload_dependents")) order->unloads_steps = *p;
    if (parameter_is(p, "config")) return set_config(order, p, err);
    /* Whoever could send a model could run any graph, and read any file as its weights. */
    return !bytes_start_with(p->name, bytes_of("file:")) ||
           error_set(err, ERR_INVALID, "a request cannot carry files; put them in the repository");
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

static bool check_config_stands(const version_set *s, const errand *e, error *err) {
    return has_config(s, e->config) ||
           error_set(err, ERR_INVALID,
                     "model '%s' failed to load as asked: another request changed its config",
                     s->name);
}

static void await_load(request *r) {
    registry *reg = r->core->registry;
    errand *e = errand_of(r);
    error err;
    const version_set *s = find_versions(r, &err);
    if (!s) error_prepend(&err, "failed to load '%.*s'", BYTES_ARG(buffer_view(&r->model_name)));
    if (s && !is_settled(reg, s))
        request_wait(r, &reg->waiters, await_load);
    else if ((e->has_loaded = s && check_loaded(s, &err) && check_steps_loaded(reg, s, &err) &&
                              check_config_stands(s, e, &err)))
        e->next(r);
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

static void rescan_with_steps(const registry *reg, version_set *s, uint64_t scan_number) {
    set_list steps = registry_list_steps(reg, s);
    for (size_t i = 0; i < steps.count; i++)
        steps.items[i]->awaited_scan = scan_number;
    s->awaited_scan = scan_number;
    free((void *)steps.items);
}

static void scan_for_load(request *r) {
    errand *e = errand_of(r);
    version_set *s = find_versions(r, &(error){0});
    e->awaited_scan = watcher_scan_now(&r->core->registry->watcher);
    if (s) {
        e->earlier_config = s->config;
        e->has_given_config = true;
        s->config = e->config ? xstrdup(e->config) : NULL;
        rescan_with_steps(r->core->registry, s, e->awaited_scan);
    }
    await_scan(r);
}

static void load_scanned(request *r) {
    version_set *s = find_versions(r, &(error){0});
    /* A model that this scan has only just found was read without the config. */
    if (s && errand_of(r)->config && !errand_of(r)->has_given_config) {
        scan_for_load(r);
        return;
    }
    if (s) ask_with_steps(r->core->registry, s);
    await_load(r);
}

void control_load(request *r, const control_order *order, request_step *next) {
    errand *e = start_errand(r, load_scanned, next);
    if (order->config.size > 0) e->config = xstrndup(order->config.data, order->config.size);
    scan_for_load(r);
}

static bool read_unloads_steps(const registry *reg, const version_set *s, const parameter *p,
                               bool *out, error *err) {
    set_list steps = registry_list_steps(reg, s);
    free((void *)steps.items);
    return steps.count == 0 || p->name.size == 0 || parameter_get_bool(p, out, err);
}

void control_unload(request *r, const control_order *order, request_step *next) {
    registry *reg = r->core->registry;
    error err;
    version_set *s = find_versions(r, &err);
    bool with_steps = false;
    if (!s || !read_unloads_steps(reg, s, &order->unloads_steps, &with_steps, &err)) {
        request_fail(r, &err);
        return;
    }
    s->wanted = s->required = false;
    free(s->config);
    s->config = NULL;
    if (with_steps) registry_unload_steps(reg, s);
    registry_review_soon(reg);
    request_wait(r, &reg->waiters, next);
}

/* In the other modes, the repository is followed anyway, or not at all. */
void control_await_index(request *r, request_step *next) {
    if (r->core->registry->options->control != CONTROL_EXPLICIT) {
        next(r);
        return;
    }
    start_errand(r, next, NULL)->awaited_scan = watcher_scan_now(&r->core->registry->watcher);
    await_scan(r);
}
