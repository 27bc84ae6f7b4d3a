#include "server/runners/choose_devices.h"

#include "server/event/loop.h"
#include "server/event/signals.h"

#define PROBE_LIMIT (60 * SECOND)
/* A driver may first have to compile the provider's kernels for a newer GPU. */
#define START_LIMIT (600 * SECOND)

static bool probes_are_moot(void *context) {
    return devices_are_probed(context) || signals_want_stop();
}

static void run_probes(device_set *s, bool thorough) {
    const device_choice *choice = &s->options->device_choice;
    for (provider_id p = 0; p < PROVIDER_COUNT; p++) {
        bool wanted = p != PROVIDER_CPU && (choice->is_auto || choice->provider == p);
        process_plan plan =
            devices_plan(s, thorough || !choice->is_auto ? ROLE_FULL_PROBE : ROLE_QUICK_PROBE, p);
        if (wanted || thorough) device_probe_start(&s->probes[p], &plan);
    }
    loop_run_until(probes_are_moot, s, PROBE_LIMIT);
    for (size_t p = 0; p < PROVIDER_COUNT; p++)
        device_probe_abort(&s->probes[p]);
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

static bool has_gpu(const device_probe *found) {
    for (size_t i = 0; i < found->hardware_count; i++)
        if (found->hardware[i].is_gpu) return true;
    return false;
}

/* Unless numbers are given, that means every GPU; or, if none must be, the first of anything. */
static void start_runners(device_set *s, provider_id provider) {
    const device_choice *choice = &s->options->device_choice;
    const device_probe *found = &s->probes[provider];
    for (size_t i = 0; i < found->hardware_count; i++) {
        const hardware *h = &found->hardware[i];
        bool wanted = choice->ordinals ? device_choice_includes(choice, provider, h->ordinal)
                      : has_gpu(found) ? h->is_gpu
                                       : i == 0;
        if (wanted) device_runner(devices_add(s, provider, h));
    }
}

static bool check_ordinals(const device_probe *found, const device_choice *choice, error *err) {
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
static bool fail_with(const device_probe *found, const finding *problem, error *err) {
    const finding *note = problem + 1;
    bool explained = note < found->findings + found->finding_count && note->level == FINDING_NOTE &&
                     strcmp(note->topic, problem->topic) == 0;
    return error_set(err, ERR_INTERNAL, "%s%s%s%s%s", problem->text, explained ? "; " : "",
                     explained ? note->text : "", *problem->cure ? "; " : "", problem->cure);
}

static bool choose_strictly(device_set *s, provider_id provider, error *err) {
    const device_probe *found = &s->probes[provider];
    if (device_probe_problem(found)) return fail_with(found, device_probe_problem(found), err);
    if (!check_ordinals(found, &s->options->device_choice, err)) return false;
    start_runners(s, provider);
    await_starts(s, provider, err);
    if (err->kind == ERR_NONE) s->chosen = provider;
    return err->kind == ERR_NONE;
}

static bool try_gpus(device_set *s, provider_id provider, error *err) {
    const device_probe *found = &s->probes[provider];
    const finding *problem = device_probe_problem(found);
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
    run_probes(s, thorough);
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
