#include "server/runners/doctor_report.h"

#include <inttypes.h>

#include "base/json_write.h"

static const char *const level_names[FINDING_LEVELS] = {"ok", "note", "problem"};
static const provider_id order[] = {PROVIDER_CPU, PROVIDER_CUDA, PROVIDER_WEBGPU,
                                    PROVIDER_OPENVINO};

static bool was_tried(const device *d) {
    return d->shared || d->failure.kind != ERR_NONE;
}

static void put_line(buffer *out, const char *mark, const char *topic, const char *text) {
    if (!*text) return;
    buffer_printf(out, "  %-8s ", mark);
    json_put_escaped(out, bytes_of(topic), false);
    buffer_puts(out, *topic ? ": " : "");
    json_put_escaped(out, bytes_of(text), false);
    buffer_putc(out, '\n');
}

static void put_probe(buffer *out, const device_probe *found, const char *provider) {
    buffer_printf(out, "\n%s\n", provider);
    for (size_t i = 0; i < found->finding_count; i++) {
        const finding *f = &found->findings[i];
        bool names_itself = bytes_start_with(bytes_of(f->text), bytes_of(f->topic));
        put_line(out, level_names[f->level], names_itself ? "" : f->topic, f->text);
        put_line(out, "", "looked in", f->looked);
        put_line(out, "", "what to do", f->cure);
    }
    for (size_t i = 0; i < found->hardware_count; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s:%" PRIu64, provider, found->hardware[i].ordinal);
        put_line(out, "found", name, found->hardware[i].description);
    }
}

void doctor_report_put_text(buffer *out, const device_set *s, const error *failure) {
    buffer_puts(out, "inferd " INFERD_VERSION "\n");
    for (size_t i = 0; i < COUNT_OF(order); i++)
        put_probe(out, &s->probes[order[i]], provider_names[order[i]]);

    buffer_printf(out, "\nWith --device %s\n", s->options->device);
    for (size_t i = 0; i < s->count; i++) {
        const device *d = s->all[i];
        if (!was_tried(d)) continue;
        if (d->failure.kind != ERR_NONE)
            put_line(out, "problem", d->name, d->failure.text);
        else
            put_line(out, "ok", d->name,
                     device_is_cpu(d) ? "models run on the CPU"
                                      : "a test convolution gave the right answer");
    }
    if (failure) put_line(out, "problem", "", failure->text);
}

static void put_member(buffer *out, const char *key, const char *text) {
    if (!*text) return;
    buffer_printf(out, "\"%s\":", key);
    json_put_string(out, bytes_of(text));
    buffer_putc(out, ',');
}

static void put_findings(buffer *out, const device_probe *found, const char *provider) {
    for (size_t i = 0; i < found->finding_count; i++) {
        const finding *f = &found->findings[i];
        buffer_printf(out, "{\"provider\":\"%s\",\"level\":\"%s\",", provider,
                      level_names[f->level]);
        put_member(out, "topic", f->topic);
        put_member(out, "text", f->text);
        put_member(out, "looked", f->looked);
        put_member(out, "cure", f->cure);
        json_close(out, '}');
        buffer_putc(out, ',');
    }
    for (size_t i = 0; i < found->hardware_count; i++) {
        buffer_printf(
            out, "{\"provider\":\"%s\",\"level\":\"ok\",\"topic\":\"%s:%" PRIu64 "\",\"text\":",
            provider, provider, found->hardware[i].ordinal);
        json_put_string(out, bytes_of(found->hardware[i].description));
        buffer_puts(out, "},");
    }
}

void doctor_report_put_json(buffer *out, const device_set *s, const error *failure) {
    buffer_printf(out, "{\"version\":\"" INFERD_VERSION "\",\"usable\":%s,",
                  failure ? "false" : "true");
    if (failure) put_member(out, "error", failure->text);
    buffer_puts(out, "\"devices\":[");
    for (size_t i = 0; i < s->count; i++) {
        const device *d = s->all[i];
        if (!was_tried(d)) continue;
        buffer_putc(out, '{');
        put_member(out, "name", d->name);
        put_member(out, "description", d->hardware.description);
        put_member(out, "error", d->failure.text);
        buffer_printf(out, "\"usable\":%s},", d->failure.kind == ERR_NONE ? "true" : "false");
    }
    json_close(out, ']');
    buffer_puts(out, ",\"findings\":[");
    for (size_t i = 0; i < COUNT_OF(order); i++)
        put_findings(out, &s->probes[order[i]], provider_names[order[i]]);
    json_close(out, ']');
    buffer_puts(out, "}\n");
}
