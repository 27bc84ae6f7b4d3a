#include "server/runners/device_set.h"

#include <inttypes.h>
#include <stdlib.h>

#include "server/event/loop.h"
#include "server/runners/default_runtime.h"

process_plan devices_plan(const device_set *s, runner_role what, provider_id provider) {
    const options *o = s->options;
    const char *runtime = o->runtime ? o->runtime : default_runtime(&o->device_choice);
    return (process_plan){.inputs = s->inputs,
                          .config = {.role = what,
                                     .provider = provider,
                                     .log_level = o->log_level,
                                     .log_format = o->log_format,
                                     .threads = o->threads,
                                     .max_output = o->max_output,
                                     .kept_memory = options_kept_memory(o),
                                     .memory_limit = o->memory_limit,
                                     .pinned_memory = o->pinned_memory,
                                     .runtime = runtime,
                                     .plugin_path = o->plugin_path ? o->plugin_path : "",
                                     .op_libraries = o->op_libraries,
                                     .provider_options = o->provider_options}};
}

device *devices_add(device_set *s, provider_id provider, const hardware *h) {
    device *d = xmalloc(sizeof *d);
    *d = (device){.index = s->count, .provider = provider, .hardware = *h, .slots = h->lanes};
    if (provider == PROVIDER_CPU)
        snprintf(d->name, sizeof d->name, "%s", provider_names[provider]);
    else
        snprintf(d->name, sizeof d->name, "%s:%" PRIu64, provider_names[provider], h->ordinal);
    runner_family_init(&d->family, d->name, devices_plan(s, ROLE_SERVE, provider));
    d->family.plan.config.ordinal = h->ordinal;

    s->all = (device **)xrealloc((void *)s->all, s->count + 1, sizeof(device *));
    return s->all[s->count++] = d;
}

runner *device_runner(device *d) {
    if (!d->shared) d->shared = runner_create(&d->family);
    return d->shared;
}

void devices_init(device_set *s, const options *o, shared_arena *inputs) {
    *s = (device_set){.options = o, .inputs = inputs, .chosen = PROVIDER_COUNT};
    s->cpu = devices_add(s, PROVIDER_CPU, &(hardware){.description = "the processor", .lanes = 1});
    s->cpu->slots = o->threads;
}

bool devices_are_probed(const device_set *s) {
    for (size_t p = 0; p < PROVIDER_COUNT; p++)
        if (!device_probe_is_over(&s->probes[p])) return false;
    return true;
}

static bool runners_are_gone(void *context) {
    const device_set *s = context;
    for (size_t i = 0; i < s->count; i++)
        if (s->all[i]->family.living > 0) return false;
    return devices_are_probed(s);
}

bool devices_stop(device_set *s) {
    bool clean = true;
    for (size_t i = 0; i < s->count; i++)
        runner_stop(s->all[i]->shared);
    loop_run_until(runners_are_gone, s, FOREVER);
    for (size_t i = 0; i < s->count; i++)
        clean &= !s->all[i]->family.ended_badly || s->all[i]->failure.kind != ERR_NONE;
    return clean;
}

void devices_free(device_set *s) {
    for (size_t p = 0; p < PROVIDER_COUNT; p++)
        device_probe_free(&s->probes[p]);
    for (size_t i = 0; i < s->count; i++)
        free(s->all[i]);
    free((void *)s->all);
    buffer_free(&s->why_cpu);
}
