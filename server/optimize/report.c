#include "server/optimize/report.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "base/progress.h"

enum { MOST_NAMED = 6 };

static size_t count_layers(const search *s, layer_method method) {
    size_t count = 0;
    for (size_t i = 0; i < s->layer_count; i++)
        count += s->methods[i] == method;
    return count;
}

static bool is_spared(const search *s, size_t layer) {
    return s->methods[layer] != s->layers[layer].methods[0];
}

static double milliseconds(uint64_t time) {
    return 1e3 * clock_seconds(time);
}

/* A name comes from a file, and must not be able to drive the terminal. */
static void put_name(buffer *out, const char *name) {
    json_put_escaped(out, bytes_of(name), false);
}

static void put_agreement(buffer *out, const optimize_report *r) {
    const measure *m = r->search->measure;
    const agreement *a = &r->agreement;
    if (m->is_share)
        buffer_printf(out, "  Agreement  %.4g%% %s (the floor is %g%%)", 100 * a->mean, m->meaning,
                      100 * r->search->floor);
    else
        buffer_printf(out, "  Agreement  %.5g %s (the floor is %g); the worst sample has %.5g",
                      a->mean, m->meaning, r->search->floor, a->least);
    if (strcmp(m->name, "top_five") == 0)
        buffer_printf(out, "; %.4g%% stay first", 100 * a->same_class);
    buffer_putc(out, '\n');
}

static void put_samples(buffer *out, const optimize_report *r) {
    const sample_set *set = r->search->set;
    buffer_printf(out, "  Samples    %zu %s: %zu to calibrate and steer, %zu held back to judge by",
                  set->count, sample_kind_names[set->list.kind], r->search->samples.count,
                  r->held_back);
    if (set->bad.count > 0) buffer_printf(out, "; %zu skipped as bad", set->bad.count);
    if (set->repeats > 0) buffer_printf(out, "; %zu skipped as repeats", set->repeats);
    buffer_putc(out, '\n');
}

static void put_layers(buffer *out, const search *s) {
    size_t spared = 0;
    buffer_printf(out, "  Layers     %zu:", s->layer_count);
    for (layer_method method = METHOD_FLOAT; method <= METHOD_FP16; method++)
        if (count_layers(s, method) > 0)
            buffer_printf(out, " %zu %s,", count_layers(s, method), layer_method_name(method));
    json_close(out, '\n');
    for (size_t i = 0; i < s->layer_count; i++) {
        if (!is_spared(s, i) || spared++ >= MOST_NAMED) continue;
        buffer_printf(out, "             %-7s ", layer_method_name(s->methods[i]));
        put_name(out, s->layers[i].name);
        buffer_putc(out, '\n');
    }
    if (spared > MOST_NAMED) buffer_printf(out, "             and %zu more\n", spared - MOST_NAMED);
}

static void put_left_out(buffer *out, const pair_list *names) {
    if (names->count == 0) return;
    buffer_puts(out, "  Not copied");
    for (size_t i = 0; i < MIN(names->count, MOST_NAMED); i++) {
        buffer_puts(out, i > 0 ? ", " : " ");
        put_name(out, names->keys[i]);
    }
    if (names->count > MOST_NAMED) buffer_printf(out, " and %zu more", names->count - MOST_NAMED);
    buffer_putc(out, '\n');
}

void report_put_text(buffer *out, const optimize_report *r) {
    const model_info *m = &r->search->set->model->info;
    put_name(out, m->name);
    buffer_printf(out, ", version %s, in %s, on %s with %" PRIu64 " thread%s\n", m->version,
                  r->precision, r->device, m->options->threads, plural(m->options->threads));
    buffer_printf(out, "  Speed-up   %.2fx: %.3g ms a sample, from %.3g\n", report_speedup(r),
                  milliseconds(r->times[1]), milliseconds(r->times[0]));
    buffer_printf(out, "  Size       %s, from %s\n", size_text(r->sizes[1]).text,
                  size_text(r->sizes[0]).text);
    put_agreement(out, r);
    put_samples(out, r);
    put_layers(out, r->search);
    put_left_out(out, r->left_out);
    for (size_t i = 0; i < r->notes.count; i++) {
        put_name(out, r->notes.keys[i]);
        buffer_putc(out, '\n');
    }
}

static void put_member(buffer *out, const char *key, const char *text) {
    buffer_printf(out, "\"%s\":", key);
    json_put_string(out, bytes_of(text));
    buffer_putc(out, ',');
}

static void put_keys(buffer *out, const char *key, const pair_list *pairs) {
    buffer_printf(out, ",\"%s\":[", key);
    for (size_t i = 0; i < pairs->count; i++) {
        json_put_string(out, bytes_of(pairs->keys[i]));
        buffer_putc(out, ',');
    }
    json_close(out, ']');
}

static void put_samples_json(buffer *out, const optimize_report *r) {
    const sample_set *set = r->search->set;
    buffer_printf(out,
                  ",\"samples\":{\"kind\":\"%s\",\"found\":%zu,\"calibration\":%zu,"
                  "\"held_back\":%zu,\"held_back_steered\":%s,\"repeats\":%zu,\"skipped\":[",
                  sample_kind_names[set->list.kind], set->list.count, r->search->samples.count,
                  r->held_back, r->looks > 1 ? "true" : "false", set->repeats);
    for (size_t i = 0; i < set->bad.count; i++) {
        buffer_putc(out, '{');
        put_member(out, "name", set->bad.keys[i]);
        put_member(out, "error", set->bad.values[i]);
        json_close(out, '}');
        buffer_putc(out, ',');
    }
    json_close(out, ']');
    buffer_putc(out, '}');
}

static void put_layers_json(buffer *out, const search *s) {
    buffer_puts(out, ",\"layers\":{");
    for (layer_method method = 0; method <= METHOD_FP16; method++)
        if (count_layers(s, method) > 0)
            buffer_printf(out, "\"%s\":%zu,", layer_method_name(method), count_layers(s, method));
    json_close(out, '}');
    buffer_puts(out, ",\"spared\":[");
    for (size_t i = 0; i < s->layer_count; i++) {
        if (!is_spared(s, i)) continue;
        buffer_putc(out, '{');
        put_member(out, "name", s->layers[i].name);
        put_member(out, "operator", s->layers[i].op_type);
        buffer_printf(out, "\"method\":\"%s\"},", layer_method_name(s->methods[i]));
    }
    json_close(out, ']');
}

void report_put_json(buffer *out, const optimize_report *r) {
    const search *s = r->search;
    const model_info *m = &s->set->model->info;
    put_member(out, "model", m->name);
    put_member(out, "version", m->version);
    put_member(out, "precision", r->precision);
    put_member(out, "device", r->device);
    buffer_printf(out,
                  "\"threads\":%" PRIu64 ",\"speedup\":%.4g,\"agreement\":%.9g,\"measure\":\"%s\","
                  "\"floor\":%.9g,\"worst\":%.9g",
                  m->options->threads, report_speedup(r), r->agreement.mean, s->measure->name,
                  s->floor, r->agreement.least);
    if (s->measure->counts_same_class)
        buffer_printf(out, ",\"same_class\":%.9g", r->agreement.same_class);
    buffer_printf(out,
                  ",\"milliseconds\":{\"original\":%.4g,\"optimized\":%.4g},"
                  "\"size\":{\"original\":%zu,\"optimized\":%zu}",
                  milliseconds(r->times[0]), milliseconds(r->times[1]), r->sizes[0], r->sizes[1]);
    put_samples_json(out, r);
    put_layers_json(out, s);
    put_keys(out, "not_copied", r->left_out);
    put_keys(out, "notes", &r->notes);
}
