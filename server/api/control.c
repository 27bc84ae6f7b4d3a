/* Loading and unloading by request. */
#include <stdlib.h>

#include "base/json_read.h"
#include "server/api/handlers.h"

static bool check_control(call *c, error *err) {
    control_mode mode = c->api->registry->options->control;
    if (mode != CONTROL_EXPLICIT && mode != CONTROL_ON_DEMAND)
        return error_set(err, ERR_UNAVAILABLE,
                         "loading and unloading by request is off; start inferd with "
                         "--model-control-mode explicit");
    /* Whoever could send a model could run any graph, and read any file as its weights. */
    const char *text = buffer_text(&c->body.text);
    return (!strstr(text, "\"config\"") && !strstr(text, "\"file:")) ||
           error_set(err, ERR_INVALID,
                     "a request cannot carry a config or files; put them in the repository");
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
    call *c = call_of(r);
    registry *reg = c->api->registry;
    error err;
    const version_set *s = registry_find_versions(reg, buffer_view(&c->request.model_name), &err);
    if (s && !is_settled(reg, s)) {
        request_wait(r, &reg->waiters, await_load);
        return;
    }
    if (s && check_loaded(s, &err) && check_steps_loaded(reg, s, &err))
        call_reply(c);
    else
        call_fail(c, &err);
}

static void ask_with_steps(const registry *reg, version_set *s) {
    set_list steps = registry_list_steps(reg, s);
    for (size_t i = 0; i < steps.count; i++)
        version_set_ask_as_step(steps.items[i]);
    version_set_ask(s);
    free((void *)steps.items);
}

static void await_scan(request *r) {
    call *c = call_of(r);
    registry *reg = c->api->registry;
    if (reg->watcher.ended < c->awaited_scan) {
        request_wait(r, &reg->waiters, await_scan);
        return;
    }
    version_set *s = registry_find_versions(reg, buffer_view(&c->request.model_name), &(error){0});
    if (s) ask_with_steps(reg, s);
    await_load(r);
}

static void rescan_with_steps(const registry *reg, version_set *s, uint64_t scan_number) {
    set_list steps = registry_list_steps(reg, s);
    for (size_t i = 0; i < steps.count; i++)
        steps.items[i]->awaited_scan = scan_number;
    s->awaited_scan = scan_number;
    free((void *)steps.items);
}

void handle_load(call *c) {
    error err;
    if (!check_control(c, &err)) {
        call_fail(c, &err);
        return;
    }
    version_set *s =
        registry_find_versions(c->api->registry, buffer_view(&c->request.model_name), &err);
    c->awaited_scan = watcher_scan_now(&c->api->registry->watcher);
    if (s) rescan_with_steps(c->api->registry, s, c->awaited_scan);
    await_scan(&c->request);
}

static void after_unloading(request *r) {
    call_reply(call_of(r));
}

/* Triton's "dependents" are a pipeline's steps. A body that cannot be read asks for nothing. */
static bool unloads_steps(buffer *text) {
    json_reader r = json_reader_start(text->data, text->size, &(error){0});
    bool asked = false;
    bytes key;
    for (bool fresh = json_open_object(&r, ""); json_next_key(&r, &fresh, &key);) {
        if (!bytes_are(key, "parameters")) {
            json_skip(&r);
            continue;
        }
        for (bool first = json_open_object(&r, ""); json_next_key(&r, &first, &key);)
            bytes_are(key, "unload_dependents") ? json_read_bool(&r, "", &asked) : json_skip(&r);
    }
    return asked;
}

void handle_unload(call *c) {
    registry *reg = c->api->registry;
    error err;
    version_set *s = check_control(c, &err)
                         ? registry_find_versions(reg, buffer_view(&c->request.model_name), &err)
                         : NULL;
    if (!s) {
        call_fail(c, &err);
        return;
    }
    s->wanted = s->required = false;
    if (unloads_steps(&c->body.text)) registry_unload_steps(reg, s);
    registry_review_soon(reg);
    request_wait(&c->request, &reg->waiters, after_unloading);
}
