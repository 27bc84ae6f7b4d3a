#include "server/optimize/profile.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json_write.h"
#include "ipc/runner_config.h"
#include "server/optimize/profile_file.h"
#include "server/optimize/replay.h"
#include "server/optimize/speed.h"
#include "server/optimize/trial_model.h"

enum { MOST_SAMPLES = 8, MOST_RUNS = 24 };
#define USUAL_TIME (SECOND / 2)
/* A Loop writes a line for each operator of each turn. */
#define LARGEST_TRACE (512 * MIB)

typedef struct profile {
    const sample_set *samples;
    const char *device;
    bool is_cpu;
    uint64_t plain_time; /* of a run that is not traced */
    operator_times times;
} profile;

/* In a session of its own, since tracing can be switched on only as one is made. */
static bool trace(const profile *p, const char *folder, error *err) {
    const sample_set *s = p->samples;
    const model_info *m = &s->model->info;
    size_t rounds = MAX(MIN(USUAL_TIME / MAX(p->plain_time, 1), MOST_RUNS) / MAX(s->count, 1), 1);
    char *prefix = path_join(folder, "trace"), *runs = xasprintf("%zu", 1 + rounds * s->count);
    /* Each instance would begin a trace of its own. */
    model_settings like = {.device_choice = m->settings.device_choice, .instances = 1};
    pairs_suggest(&like.provider_options, PROFILE_PREFIX, prefix);
    pairs_suggest(&like.provider_options, PROFILE_RUNS, runs);
    for (size_t i = 0; i < m->settings.provider_options.count; i++)
        pairs_suggest(&like.provider_options, m->settings.provider_options.keys[i],
                      m->settings.provider_options.values[i]);

    uint64_t unused[MOST_SAMPLES] = {0};
    model *traced = trial_model_load_graph(s->core->registry, m->name, m->file, &like, err);
    bool ok = traced;
    for (size_t round = 0; ok && round <= rounds; round++)
        ok = replay_time(s, (sample_range){s->items, round ? s->count : 1}, traced, unused, err);
    trial_model_unload(traced);
    pairs_free(&like.provider_options);
    free(runs);
    free(prefix);
    return ok;
}

/* ONNX Runtime ends the file's name with the time. */
static bool read_trace(profile *p, const char *folder, error *err) {
    DIR *listing = opendir(folder);
    struct dirent *entry = NULL;
    while (listing && (entry = readdir(listing)) && entry->d_name[0] == '.')
        continue;
    char *path = path_join(folder, entry ? entry->d_name : "trace");
    buffer text = {0};
    bool ok = file_read(path, LARGEST_TRACE, &text, err) &&
              (text.size < LARGEST_TRACE ||
               error_set(err, ERR_TOO_LARGE, "it is over %zu MiB", LARGEST_TRACE / MIB)) &&
              profile_file_read(&text, &p->times, err);
    buffer_free(&text);
    free(path);
    if (listing) closedir(listing);
    return ok || error_within(err, "ONNX Runtime's trace");
}

static double per_run(const profile *p, uint64_t amount) {
    return (double)amount / (double)p->times.runs;
}

static double share_of(const profile *p, const operator_time *one) {
    uint64_t total = 0;
    for (size_t i = 0; i < p->times.count; i++)
        total += p->times.items[i].microseconds;
    return (double)one->microseconds / (double)MAX(total, 1);
}

static void put_json(buffer *out, const profile *p) {
    const job *first = &p->samples->items[0]->job;
    buffer_printf(out,
                  "{\"device\":\"%s\",\"samples\":\"%s\",\"runs\":%" PRIu64
                  ",\"milliseconds\":%.4g,\"traced_milliseconds\":%.4g,\"shapes\":{",
                  p->device, sample_kind_names[p->samples->list.kind], p->times.runs,
                  1e3 * clock_seconds(p->plain_time), per_run(p, p->times.microseconds) / 1e3);
    for (size_t i = 0; i < first->input_count; i++) {
        json_put_string(
            out, bytes_of(first->model->signature.inputs.items[first->inputs[i].index].name));
        buffer_putc(out, ':');
        json_put_shape(out, &first->inputs[i].tensor.shape);
        buffer_putc(out, ',');
    }
    json_close(out, '}');
    buffer_puts(out, ",\"operators\":[");
    for (size_t i = 0; i < p->times.count; i++) {
        const operator_time *each = &p->times.items[i];
        buffer_puts(out, "{\"operator\":");
        json_put_string(out, bytes_of(each->name));
        buffer_printf(out, ",\"calls\":%.6g,\"milliseconds\":%.4g,\"share\":%.4g,\"on_cpu\":%s},",
                      per_run(p, each->calls), per_run(p, each->microseconds) / 1e3,
                      share_of(p, each), each->ran_on_cpu ? "true" : "false");
    }
    json_close(out, ']');
    buffer_putc(out, '}');
}

static void put_table(buffer *out, const profile *p) {
    const job *first = &p->samples->items[0]->job;
    buffer_printf(out, "  On %s, with %s such as", p->device,
                  sample_kind_names[p->samples->list.kind]);
    for (size_t i = 0; i < first->input_count; i++)
        buffer_printf(out, " %s", shape_text(&first->inputs[i].tensor.shape).text);
    buffer_printf(out, ", a run takes %.3g ms, and %.3g ms when traced.\n",
                  1e3 * clock_seconds(p->plain_time), per_run(p, p->times.microseconds) / 1e3);
    if (!p->is_cpu)
        buffer_puts(out, "  A device works on after a call returns, so these may be only the times "
                         "to launch.\n");
    buffer_printf(out, "  %6s %10s %7s  %s\n", "Share", "ms", "Calls", "Operator");
    for (size_t i = 0; i < p->times.count; i++) {
        const operator_time *each = &p->times.items[i];
        buffer_printf(out, "  %5.1f%% %10.3f %7.5g  ", 100 * share_of(p, each),
                      per_run(p, each->microseconds) / 1e3, per_run(p, each->calls));
        json_put_escaped(out, bytes_of(each->name), false);
        buffer_puts(out, each->ran_on_cpu && !p->is_cpu ? ", on the CPU\n" : "\n");
    }
}

bool profile_run(sample_set *samples, buffer *out, error *err) {
    if (!deployment_check_open(&samples->model->deployment, err)) return false;
    const device *on = deployment_device(&samples->model->deployment);
    profile p = {samples, on->name, .is_cpu = device_is_cpu(on)};
    char *folder = trial_model_make_folder(samples->core->registry, "profile", err);
    bool ok = folder &&
              samples_feed(samples, samples->list.count > 0 ? MOST_SAMPLES : 1, NULL, err) &&
              speed_measure(samples, &samples->model, 1, &p.plain_time, err) &&
              trace(&p, folder, err) && read_trace(&p, folder, err);
    if (ok) (samples->model->info.options->json ? put_json : put_table)(out, &p);
    operator_times_free(&p.times);
    free(folder);
    return ok;
}
