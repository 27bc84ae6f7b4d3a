#include "server/api/triton_metrics.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"

#define AT(field) offsetof(model_stats, field)

static const struct {
    const char *name, *help;
    size_t at;
    uint64_t unit;
} counters[] = {
    {"nv_inference_request_success", "Requests that succeeded.", AT(requests[ERR_NONE]), 1},
    {"nv_inference_count", "Rows that were run.", AT(rows), 1},
    {"nv_inference_exec_count", "Runs.", AT(run_time.count), 1},
    {"nv_inference_request_duration_us", "Time of the requests that succeeded.", AT(success_time),
     MICROSECOND},
    {"nv_inference_queue_duration_us", "Time that requests waited.", AT(queue_time.sum),
     MICROSECOND},
    {"nv_inference_compute_input_duration_us", "Time on inputs.", AT(request_times.input),
     MICROSECOND},
    {"nv_inference_compute_infer_duration_us", "Time in ONNX Runtime.", AT(request_times.run),
     MICROSECOND},
    {"nv_inference_compute_output_duration_us", "Time on outputs.", AT(request_times.output),
     MICROSECOND},
};

static void expose_counters(exposition *e, const registry *reg) {
    for (size_t n = 0; n < COUNT_OF(counters); n++) {
        expose_family(e, counters[n].name, "counter", counters[n].help);
        for (size_t i = 0; i < reg->model_count; i++) {
            const uint64_t *value =
                (const void *)((const char *)reg->models[i]->deployment.stats + counters[n].at);
            expose_model(e, reg->models[i]);
            expose_count(e, *value / counters[n].unit);
        }
    }
}

static void expose_failures(exposition *e, const model *m) {
    static const char *const reasons[] = {"REJECTED", "CANCELED", "BACKEND", "OTHER"};
    const uint64_t *by = m->deployment.stats->requests;
    uint64_t failures = m->deployment.stats->latency.count - by[ERR_NONE];
    uint64_t rejected = by[ERR_UNAVAILABLE] + by[ERR_DEADLINE];
    uint64_t counts[] = {rejected, by[ERR_CANCELLED], by[ERR_INTERNAL],
                         failures - rejected - by[ERR_CANCELLED] - by[ERR_INTERNAL]};
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        expose_model(e, m);
        expose_label(e, "reason", reasons[i]);
        expose_count(e, counts[i]);
    }
}

static void expose_models(exposition *e, const registry *reg) {
    expose_family(e, "nv_inference_request_failure", "counter", "Requests that failed.");
    for (size_t i = 0; i < reg->model_count; i++)
        expose_failures(e, reg->models[i]);
    expose_family(e, "nv_inference_pending_request_count", "gauge", "Requests that are waiting.");
    for (size_t i = 0; i < reg->model_count; i++) {
        expose_model(e, reg->models[i]);
        expose_count(e, reg->models[i]->deployment.queue.place_count);
    }
    expose_family(e, "nv_model_load_duration_secs", "gauge", "Time to load and warm the model.");
    for (size_t i = 0; i < reg->model_count; i++) {
        expose_model(e, reg->models[i]);
        expose_number(e, clock_seconds(reg->models[i]->load_time));
    }
}

/* Of the whole machine, since the last scrape. */
static void expose_cpu(exposition *e) {
    enum { IDLE = 3, IO_WAIT = 4, COLUMNS = 8 };
    static uint64_t last_idle, last_total;
    static double share;
    uint64_t idle = 0, total = 0;
    buffer text = {0};
    file_read("/proc/stat", 256, &text, &(error){0});
    char *at = buffer_text(&text) + strcspn(text.data, " ");
    for (int column = 0; column < COLUMNS; column++) {
        uint64_t ticks = strtoull(at, &at, 10);
        total += ticks;
        idle += column == IDLE || column == IO_WAIT ? ticks : 0;
    }
    if (total > last_total && idle >= last_idle)
        share = 1 - (double)(idle - last_idle) / (double)(total - last_total);
    last_idle = idle;
    last_total = total;
    expose_family(e, "nv_cpu_utilization", "gauge", "From 0 to 1.");
    expose_number(e, MAX(share, 0));
    buffer_free(&text);
}

static uint64_t kibibytes_after(const char *text, const char *label) {
    const char *at = strstr(text, label);
    return at ? strtoull(at + strlen(label), NULL, 10) * KIB : 0;
}

static void expose_memory(exposition *e) {
    buffer text = {0};
    file_read("/proc/meminfo", KIB, &text, &(error){0});
    uint64_t total = kibibytes_after(buffer_text(&text), "MemTotal:");
    expose_family(e, "nv_cpu_memory_total_bytes", "gauge", "Of the whole machine.");
    expose_count(e, total);
    expose_family(e, "nv_cpu_memory_used_bytes", "gauge", "Of the whole machine.");
    expose_count(e, total - kibibytes_after(text.data, "MemAvailable:"));
    buffer_free(&text);
}

static void expose_gpus(exposition *e, const device_set *s) {
    static const char *const names[GAUGE_COUNT] = {[GAUGE_BUSY_PERCENT] = "nv_gpu_utilization",
                                                   [GAUGE_USED_BYTES] = "nv_gpu_memory_used_bytes",
                                                   [GAUGE_TOTAL_BYTES] =
                                                       "nv_gpu_memory_total_bytes",
                                                   [GAUGE_MILLIWATTS] = "nv_gpu_power_usage"};
    static const double units[GAUGE_COUNT] = {100, 1, 1, 1000};
    for (size_t n = 0; s->chosen == PROVIDER_CUDA && n < GAUGE_COUNT; n++) {
        expose_family(e, names[n], "gauge", "From NVML.");
        for (size_t i = 0; i < s->count; i++) {
            const device *d = s->all[i];
            /* Slices of one GPU have its UUID, and its figures. */
            if (d->family.gauges[n] == GAUGE_UNKNOWN ||
                (i > 0 && strcmp(d->hardware.uuid, s->all[i - 1]->hardware.uuid) == 0))
                continue;
            expose_label(e, "gpu_uuid", d->hardware.uuid);
            expose_number(e, (double)d->family.gauges[n] / units[n]);
        }
    }
}

void expose_triton_metrics(exposition *e, const registry *reg) {
    expose_counters(e, reg);
    expose_models(e, reg);
    expose_cpu(e);
    expose_memory(e);
    expose_gpus(e, &reg->devices);
}
