#include "server/devices/device_set.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "server/loop.h"
#include "server/signals.h"

#define SURVEY_LIMIT (60 * SECOND)
/* A driver may first have to compile the provider's kernels for a GPU that is newer than they are.
 */
#define START_LIMIT (600 * SECOND)

/* The one that an installed inferd carries, else the one that it was built with. */
static const char *default_runtime(void) {
    static char *carried;
    if (!carried) carried = path_beside_program("onnxruntime/libonnxruntime.so");
    return path_is_file(carried) ? carried : INFERD_DEFAULT_RUNTIME;
}

static process_plan plan_for(const device_set *s, mission what, provider_id provider) {
    const options *o = s->options;
    return (process_plan){.inputs = s->inputs,
                          .brief = {.mission = what,
                                    .provider = provider,
                                    .log_level = o->log_level,
                                    .log_format = o->log_format,
                                    .threads = o->threads,
                                    .max_output = o->max_output,
                                    .memory_limit = o->memory_limit,
                                    .pinned_memory = o->pinned_memory,
                                    .runtime = o->runtime ? o->runtime : default_runtime(),
                                    .plugin_path = o->plugin_path ? o->plugin_path : "",
                                    .provider_options = o->provider_options}};
}

static device *add_device(device_set *s, provider_id provider, const hardware *h) {
    device *d = xmalloc(sizeof *d);
    *d = (device){.index = s->count, .provider = provider, .hardware = *h, .slots = h->lanes};
    if (provider == PROVIDER_CPU)
        snprintf(d->name, sizeof d->name, "%s", provider_names[provider]);
    else
        snprintf(d->name, sizeof d->name, "%s:%" PRIu64, provider_names[provider], h->ordinal);
    runner_family_init(&d->family, d->name, plan_for(s, MISSION_SERVE, provider));
    d->family.plan.brief.ordinal = h->ordinal;

    s->all = (device **)xrealloc((void *)s->all, s->count + 1, sizeof(device *));
    return s->all[s->count++] = d;
}

runner *device_runner(device *d) {
    if (!d->shared) d->shared = runner_create(&d->family);
    return d->shared;
}

void devices_init(device_set *s, const options *o, arena *inputs) {
    *s = (device_set){.options = o, .inputs = inputs, .chosen = PROVIDER_COUNT};
    s->cpu = add_device(s, PROVIDER_CPU, &(hardware){.description = "the processor", .lanes = 1});
    s->cpu->slots = o->threads;
}

static bool surveys_are_over(void *context) {
    const device_set *s = context;
    for (size_t p = 0; p < PROVIDER_COUNT; p++)
        if (!survey_is_over(&s->surveys[p])) return false;
    return true;
}

static bool surveys_are_moot(void *context) {
    return surveys_are_over(context) || signals_want_stop();
}

static void run_surveys(device_set *s, bool thorough) {
    const device_choice *choice = &s->options->device_choice;
    for (provider_id p = 0; p < PROVIDER_COUNT; p++) {
        bool wanted = p != PROVIDER_CPU && (choice->is_auto || choice->provider == p);
        process_plan plan =
            plan_for(s, thorough || !choice->is_auto ? MISSION_SURVEY : MISSION_GLANCE, p);
        if (wanted || thorough) survey_start(&s->surveys[p], &plan);
    }
    loop_run_until(surveys_are_moot, s, SURVEY_LIMIT);
    for (size_t p = 0; p < PROVIDER_COUNT; p++)
        survey_abort(&s->surveys[p]);
}

static bool starts_are_moot(void *context) {
    const device_set *s = context;
    for (size_t i = 0; i < s->count; i++) {
        const runner *r = s->all[i]->shared;
        if (r && !runner_is_up(r) && !runner_failure(r)) return signals_want_stop();
    }
    return true;
}

/* A runner proves its device as it starts. Returns how many did, and the first failure. */
static size_t await_starts(device_set *s, provider_id provider, error *err) {
    static const error too_slow = {ERR_INTERNAL, "its runner did not finish starting"};
    size_t working = 0;
    err->kind = ERR_NONE;
    loop_run_until(starts_are_moot, s, START_LIMIT);
    for (size_t i = 0; i < s->count; i++) {
        device *d = s->all[i];
        if (d->provider != provider) continue;
        if (runner_is_up(d->shared)) {
            working++;
            continue;
        }
        d->failure = runner_failure(d->shared) ? *runner_failure(d->shared) : too_slow;
        if (err->kind == ERR_NONE)
            error_format(err, ERR_INTERNAL, "%s: %s", d->name, d->failure.text);
        runner_stop(d->shared);
        d->shared = NULL;
    }
    return working;
}

static bool use_cpu(device_set *s, error *err) {
    device_runner(s->cpu);
    if (await_starts(s, PROVIDER_CPU, err) > 0)
        s->chosen = PROVIDER_CPU;
    else
        *err = s->cpu->failure;
    return s->chosen == PROVIDER_CPU;
}

static bool has_gpu(const survey *found) {
    for (size_t i = 0; i < found->hardware_count; i++)
        if (found->hardware[i].is_gpu) return true;
    return false;
}

/* Unless numbers are given, that means every GPU; or, if none must be, the first of anything. */
static void start_runners(device_set *s, provider_id provider) {
    const device_choice *choice = &s->options->device_choice;
    const survey *found = &s->surveys[provider];
    for (size_t i = 0; i < found->hardware_count; i++) {
        const hardware *h = &found->hardware[i];
        bool wanted = choice->ordinals ? device_choice_includes(choice, provider, h->ordinal)
                      : has_gpu(found) ? h->is_gpu
                                       : i == 0;
        if (wanted) device_runner(add_device(s, provider, h));
    }
}

static bool check_ordinals(const survey *found, const device_choice *choice, error *err) {
    uint64_t absent = choice->ordinals;
    for (size_t i = 0; i < found->hardware_count; i++)
        absent &= ~(UINT64_C(1) << found->hardware[i].ordinal);
    if (!absent)
        return found->hardware_count > 0 || error_set(err, ERR_INTERNAL, "no device answers");
    return error_set(err, ERR_INVALID, "there is no %s:%d; %zu device%s visible, numbered from 0",
                     provider_names[choice->provider], __builtin_ctzll(absent),
                     found->hardware_count, found->hardware_count == 1 ? " is" : "s are");
}

/* A note that follows a problem on the same topic explains it. */
static bool fail_with(const survey *found, const finding *problem, error *err) {
    const finding *note = problem + 1;
    bool explained = note < found->findings + found->finding_count && note->level == FINDING_NOTE &&
                     strcmp(note->topic, problem->topic) == 0;
    return error_set(err, ERR_INTERNAL, "%s%s%s%s%s", problem->text, explained ? "; " : "",
                     explained ? note->text : "", *problem->cure ? "; " : "", problem->cure);
}

static bool choose_strictly(device_set *s, provider_id provider, error *err) {
    const survey *found = &s->surveys[provider];
    if (survey_problem(found)) return fail_with(found, survey_problem(found), err);
    if (!check_ordinals(found, &s->options->device_choice, err)) return false;
    start_runners(s, provider);
    await_starts(s, provider, err);
    if (err->kind == ERR_NONE) s->chosen = provider;
    return err->kind == ERR_NONE;
}

static bool try_gpus(device_set *s, provider_id provider, error *err) {
    const survey *found = &s->surveys[provider];
    const finding *problem = survey_problem(found);
    const char *name = provider_names[provider];
    if (problem) return error_set(err, ERR_INTERNAL, "%s: %s", name, problem->text);
    if (!has_gpu(found))
        return error_set(err, ERR_INTERNAL, "%s: it has no GPU%s%s", name,
                         found->hardware_count ? ", only " : "",
                         found->hardware_count ? found->hardware[0].description : "");
    start_runners(s, provider);
    return await_starts(s, provider, err) > 0;
}

/* Only the first provider that works, since two may be ways to the same GPU. */
static bool choose_automatically(device_set *s, error *err) {
    for (provider_id p = 0; p < PROVIDER_CPU && !signals_want_stop(); p++) {
        if (try_gpus(s, p, err)) {
            s->chosen = p;
            return true;
        }
        buffer_printf(&s->why_cpu, "%s%s", p > 0 ? "; " : "", err->text);
    }
    return use_cpu(s, err);
}

bool devices_choose(device_set *s, bool thorough, error *err) {
    const device_choice *choice = &s->options->device_choice;
    run_surveys(s, thorough);
    if (choice->is_auto) return choose_automatically(s, err);
    if (choice->provider == PROVIDER_CPU) return use_cpu(s, err);
    return choose_strictly(s, choice->provider, err) ||
           error_within(err, "--device %s cannot be used", s->options->device);
}

void devices_announce(device_set *s) {
    if (s->why_cpu.size > 0 && s->chosen == PROVIDER_CPU)
        log_info("using the CPU, because no GPU is usable (%s); 'inferd doctor' says more",
                 buffer_text(&s->why_cpu));
    for (size_t i = 0; s->chosen != PROVIDER_CPU && i < s->count; i++) {
        const device *d = s->all[i];
        if (d->failure.kind != ERR_NONE)
            log_warning("leaving out %s: %s", d->name, d->failure.text);
        else if (devices_use(s, d))
            log_write(d->hardware.is_gpu ? LOG_INFO : LOG_WARNING, NULL, "using %s: %s%s", d->name,
                      d->hardware.description, d->hardware.is_gpu ? "" : ", which is no GPU");
    }
}

static bool runners_are_gone(void *context) {
    const device_set *s = context;
    for (size_t i = 0; i < s->count; i++)
        if (s->all[i]->family.living > 0) return false;
    return surveys_are_over(context);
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
        survey_free(&s->surveys[p]);
    for (size_t i = 0; i < s->count; i++)
        free(s->all[i]);
    free((void *)s->all);
    buffer_free(&s->why_cpu);
}
