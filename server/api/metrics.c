#include <stdio.h>

#include "base/clock.h"
#include "server/api/device_metrics.h"
#include "server/api/handlers.h"
#include "server/api/sequence_metrics.h"
#include "server/api/triton_metrics.h"
#include "server/inference/regions.h"
#include "server/inference/trace.h"

static uint64_t count_requests(const model *m) {
    return m->deployment.stats->latency.count;
}

static uint64_t count_waiting(const model *m) {
    return m->deployment.queue.place_count;
}

static uint64_t is_overloaded(const model *m) {
    return m->deployment.queue.place_count > 0 && overload_is_on(&m->deployment.queue.overload);
}

static uint64_t count_fallbacks(const model *m) {
    return m->deployment.stats->fallbacks;
}

static uint64_t is_ready(const model *m) {
    error ignored;
    return model_check_ready(m, &ignored);
}

static const struct {
    const char *name, *type, *help;
    uint64_t (*read)(const model *);
} counts[] = {
    {"inferd_requests_total", "counter", "Requests to run a model, however they ended.",
     count_requests},
    {"inferd_queue_length", "gauge", "Requests that are waiting for a run.", count_waiting},
    {"inferd_model_overloaded", "gauge", "1 while the newest request goes first, else 0.",
     is_overloaded},
    {"inferd_model_ready", "gauge", "1 if the model takes requests, else 0.", is_ready},
    {"inferd_model_fallbacks_total", "counter", "Moves from a GPU to the CPU.", count_fallbacks},
};

static const struct {
    const char *name, *help;
    size_t at;
    const uint64_t *bounds;
    uint64_t unit;
} histograms[] = {
    {"inferd_request_duration_seconds", "From a request's headers until its reply is made.",
     offsetof(model_stats, latency), duration_bounds, SECOND},
    {"inferd_queue_duration_seconds", "How long a request waited for its run.",
     offsetof(model_stats, queue_time), duration_bounds, SECOND},
    {"inferd_run_duration_seconds", "How long a run took in ONNX Runtime.",
     offsetof(model_stats, run_time), duration_bounds, SECOND},
    {"inferd_batch_rows", "Rows in a run.", offsetof(model_stats, batch_rows), row_bounds, 1},
};

static void expose_counts(exposition *e, const registry *reg) {
    for (size_t n = 0; n < COUNT_OF(counts); n++) {
        expose_family(e, counts[n].name, counts[n].type, counts[n].help);
        for (size_t i = 0; i < reg->model_count; i++) {
            expose_model(e, reg->models[i]);
            expose_count(e, counts[n].read(reg->models[i]));
        }
    }
}

static void expose_failed_loads(exposition *e, const registry *reg) {
    expose_family(
        e, "inferd_model_load_failed", "gauge",
        "1 if the version's latest files failed to load, even if earlier ones are served.");
    for (size_t i = 0; i < reg->set_count; i++) {
        EACH_VERSION (reg->sets[i], v) {
            if (!version_shown(v)) continue;
            expose_model(e, version_shown(v));
            expose_count(e, version_failure(v) != NULL);
        }
    }
}

/* Series that start at zero let a rate see the first request. But at eighty series a model, a large
 * and mostly idle repository would bury the rest. */
static bool shows_detail(const registry *reg, const model *m) {
    return reg->model_count <= 100 || count_requests(m) > 0;
}

static void expose_errors(exposition *e, const registry *reg) {
    static const char *const reasons[ERR_KIND_COUNT] = {
        [ERR_INVALID] = "invalid",         [ERR_TOO_LARGE] = "too_large",
        [ERR_UNSUPPORTED] = "unsupported", [ERR_INTERNAL] = "internal",
        [ERR_UNAVAILABLE] = "unavailable", [ERR_DEADLINE] = "deadline",
        [ERR_CANCELLED] = "cancelled",     [ERR_TOO_SLOW] = "too_slow",
        [ERR_NOT_FOUND] = "not_found",
    };
    expose_family(e, "inferd_request_errors_total", "counter", "Requests that failed.");
    for (size_t i = 0; i < reg->model_count; i++) {
        for (size_t kind = 0; shows_detail(reg, reg->models[i]) && kind < ERR_KIND_COUNT; kind++) {
            if (!reasons[kind]) continue;
            expose_model(e, reg->models[i]);
            expose_label(e, "reason", reasons[kind]);
            expose_count(e, reg->models[i]->deployment.stats->requests[kind]);
        }
    }
}

static void expose_runs(exposition *e, const registry *reg) {
    expose_family(e, "inferd_model_runs_total", "counter", "Runs that succeeded, by their path.");
    for (size_t i = 0; i < reg->model_count; i++) {
        if (reg->models[i]->is_pipeline) continue; /* its steps count them */
        for (size_t path = 0; shows_detail(reg, reg->models[i]) && path < PATH_COUNT; path++) {
            expose_model(e, reg->models[i]);
            expose_label(e, "path", path_names[path]);
            expose_count(e, reg->models[i]->deployment.stats->runs[path]);
        }
    }
}

static void expose_histograms(exposition *e, const registry *reg) {
    for (size_t n = 0; n < COUNT_OF(histograms); n++) {
        expose_family(e, histograms[n].name, "histogram", histograms[n].help);
        for (size_t i = 0; i < reg->model_count; i++) {
            if (!shows_detail(reg, reg->models[i])) continue;
            const void *h = (const char *)reg->models[i]->deployment.stats + histograms[n].at;
            expose_model(e, reg->models[i]);
            expose_histogram(e, h, histograms[n].bounds, histograms[n].unit);
        }
    }
}

static void expose_sites(exposition *e, const registry *reg, bool as_nodes) {
    for (size_t i = 0; i < reg->model_count; i++) {
        const model *m = reg->models[i];
        for (const site *s = m->deployment.sites;
             s < m->deployment.sites + m->deployment.site_count; s++) {
            if (s->instances == 0) continue;
            expose_model(e, m);
            expose_label(e, "device", s->device->name);
            expose_count(e, as_nodes ? s->placement.cpu_nodes : s->instances);
        }
    }
}

static void expose_placement(exposition *e, const registry *reg) {
    expose_family(e, "inferd_model_instances", "gauge", "Sessions of the model on the device.");
    expose_sites(e, reg, false);
    expose_family(e, "inferd_model_cpu_nodes", "gauge", "Nodes that the device left to the CPU.");
    expose_sites(e, reg, true);
}

static void expose_arenas(exposition *e, const registry *reg) {
    expose_family(e, "inferd_arena_bytes", "gauge", "Shared memory that requests hold.");
    expose_label(e, "arena", "inputs");
    expose_count(e, shared_arena_used(reg->inputs));
    expose_label(e, "arena", "outputs");
    expose_count(e, process_output_bytes());
}

static void expose_memory(exposition *e) {
    expose_family(e, "inferd_resident_memory_bytes", "gauge", "Memory that is in RAM.");
    expose_label(e, "process", "front");
    expose_count(e, resident_bytes_of_front());
    expose_label(e, "process", "runners");
    expose_count(e, resident_bytes_of_runners());
}

static void expose_budgets(exposition *e, request_core *core) {
    lane_set *all = &core->lanes;
    expose_family(e, "inferd_budget_used_bytes", "gauge", "Memory that requests are charged.");
    expose_label(e, "budget", "queue-bytes");
    expose_count(e, budget_used(&all->bytes));
    expose_label(e, "budget", "image-memory");
    expose_count(e, budget_used(&all->pixels));
    expose_label(e, "budget", "sequence-bytes");
    expose_count(e, budget_used(&core->sequences.bytes));
}

static void expose_regions(exposition *e, const region_table *t) {
    expose_family(e, "inferd_shared_memory_regions", "gauge", "Clients' regions that are open.");
    expose_count(e, regions_count(t));
}

static void expose_spans(exposition *e, span_counts spans) {
    expose_family(e, "inferd_spans_sent_total", "counter", "Spans that the collector took.");
    expose_count(e, spans.sent);
    expose_family(e, "inferd_spans_dropped_total", "counter", "Spans that were lost.");
    expose_label(e, "reason", "queue_full");
    expose_count(e, spans.crowded_out);
    expose_label(e, "reason", "collector");
    expose_count(e, spans.undelivered);
}

static void expose_server(exposition *e, const api *a) {
    expose_family(e, "inferd_http_responses_total", "counter", "Responses on all routes.");
    for (unsigned status = 0; status < STATUS_LIMIT; status++) {
        if (a->responses[status] == 0) continue;
        char code[8];
        snprintf(code, sizeof code, "%u", status);
        expose_label(e, "code", code);
        expose_count(e, a->responses[status]);
    }
    expose_family(e, "inferd_grpc_responses_total", "counter", "gRPC calls, by their status.");
    for (rpc_status status = 0; status < RPC_STATUS_LIMIT; status++) {
        if (a->grpc_responses[status] == 0) continue;
        expose_label(e, "code", rpc_status_name(status));
        expose_count(e, a->grpc_responses[status]);
    }
    expose_family(e, "inferd_log_lines_dropped_total", "counter",
                  "Lines of the front's log that standard error did not take.");
    expose_count(e, log_dropped_lines());
    expose_family(e, "inferd_build_info", "gauge", "Always 1.");
    expose_label(e, "version", INFERD_VERSION);
    expose_label(e, "runtime", registry_runtime_version(a->registry));
    expose_count(e, 1);
}

void handle_metrics(call *c) {
    const registry *reg = c->api->registry;
    if (!reg->options->allow_metrics) {
        call_fail(c, &(error){ERR_NOT_FOUND, "metrics are off, by --allow-metrics=false"});
        return;
    }
    exposition e = {.out = &c->reply.body};
    expose_counts(&e, reg);
    expose_failed_loads(&e, reg);
    expose_errors(&e, reg);
    expose_runs(&e, reg);
    expose_histograms(&e, reg);
    expose_placement(&e, reg);
    expose_devices(&e, &reg->devices);
    expose_arenas(&e, reg);
    expose_memory(&e);
    expose_budgets(&e, c->api->core);
    expose_sequences(&e, reg);
    if (c->api->core->regions) expose_regions(&e, c->api->core->regions);
    if (c->api->core->tracer) expose_spans(&e, tracer_counts(c->api->core->tracer));
    expose_server(&e, c->api);
    if (reg->options->triton_metrics) expose_triton_metrics(&e, reg);
    buffer_free(&e.labels);
    c->reply.content_type = EXPOSITION_TYPE;
    call_reply(c);
}
