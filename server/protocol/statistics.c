/* Triton's statistics extension. */
#include <inttypes.h>

#include "base/json_write.h"
#include "server/protocol/reports.h"

static void put_duration(buffer *out, const char *key, uint64_t count, uint64_t time) {
    buffer_printf(out, "\"%s\":{\"count\":%" PRIu64 ",\"ns\":%" PRIu64 "},", key, count, time);
}

static void put_run_times(buffer *out, uint64_t count, const run_times *times) {
    put_duration(out, "compute_input", count, times->input);
    put_duration(out, "compute_infer", count, times->run);
    put_duration(out, "compute_output", count, times->output);
}

static void put_requests(buffer *out, const model_stats *s) {
    uint64_t successes = s->requests[ERR_NONE];
    buffer_puts(out, ",\"inference_stats\":{");
    put_duration(out, "success", successes, s->success_time);
    put_duration(out, "fail", s->latency.count - successes, s->failure_time);
    put_duration(out, "queue", s->queue_time.count, s->queue_time.sum);
    put_run_times(out, s->queue_time.count, &s->request_times);
    /* There is no cache, but perf_analyzer aborts without these. */
    put_duration(out, "cache_hit", 0, 0);
    put_duration(out, "cache_miss", 0, 0);
    json_close(out, '}');
}

static void put_batches(buffer *out, const model_stats *s) {
    buffer_puts(out, ",\"batch_stats\":[");
    for (size_t i = 0; i < s->batch_count; i++) {
        buffer_printf(out, "{\"batch_size\":%" PRIu64 ",", s->batches[i].rows);
        put_run_times(out, s->batches[i].runs, &s->batches[i].times);
        json_close(out, '}');
        buffer_putc(out, ',');
    }
    json_close(out, ']');
}

static void put_model(buffer *out, const model *m) {
    const model_stats *s = m->deployment.stats;
    buffer_puts(out, "{\"name\":");
    json_put_string(out, bytes_of(m->info.name));
    buffer_printf(out,
                  ",\"version\":\"%s\",\"last_inference\":%" PRIu64 ",\"inference_count\":%" PRIu64
                  ",\"execution_count\":%" PRIu64,
                  m->info.version, s->last_success_ms, s->rows, s->run_time.count);
    put_requests(out, s);
    put_batches(out, s);
    buffer_puts(out, ",\"response_stats\":{},\"memory_usage\":[]},");
}

static bool is_named(const model *m, bytes name, bytes version) {
    return name.size == 0 || (bytes_are(name, m->info.name) &&
                              (version.size == 0 || bytes_are(version, m->info.version)));
}

bool report_statistics(buffer *out, const registry *reg, bytes name, bytes version, error *err) {
    if (name.size > 0 && !registry_find(reg, name, version, err)) return false;
    buffer_puts(out, "{\"model_stats\":[");
    for (size_t i = 0; i < reg->model_count; i++)
        if (is_named(reg->models[i], name, version)) put_model(out, reg->models[i]);
    json_close(out, ']');
    buffer_putc(out, '}');
    return true;
}
