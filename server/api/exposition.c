#include "server/api/exposition.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

void expose_family(exposition *e, const char *name, const char *type, const char *help) {
    e->family = name;
    buffer_printf(e->out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void expose_label(exposition *e, const char *name, const char *value) {
    buffer *out = &e->labels;
    buffer_printf(out, "%s%s=\"", out->size > 0 ? "," : "", name);
    for (bytes rest = bytes_of(value); rest.size > 0;) {
        size_t size = utf8_next(rest);
        if (size == 0)
            buffer_putc(out, '?');
        else if (strchr("\\\"\n", *rest.data))
            buffer_printf(out, "\\%c", *rest.data == '\n' ? 'n' : *rest.data);
        else
            buffer_append(out, rest.data, size);
        rest = bytes_after(rest, MAX(size, 1));
    }
    buffer_putc(out, '"');
}

void expose_model(exposition *e, const model *m) {
    expose_label(e, "model", m->info.name);
    expose_label(e, "version", m->info.version);
}

static void put_series(exposition *e, const char *suffix) {
    buffer_printf(e->out, e->labels.size > 0 ? "%s%s{%s} " : "%s%s%s ", e->family, suffix,
                  buffer_text(&e->labels));
}

static void put_count(exposition *e, const char *suffix, uint64_t value) {
    put_series(e, suffix);
    buffer_printf(e->out, "%" PRIu64 "\n", value);
}

void expose_count(exposition *e, uint64_t value) {
    put_count(e, "", value);
    e->labels.size = 0;
}

void expose_number(exposition *e, double value) {
    put_series(e, "");
    buffer_printf(e->out, "%.15g\n", value);
    e->labels.size = 0;
}

static void put_bucket(exposition *e, const char *bound, uint64_t count) {
    size_t shared = e->labels.size;
    expose_label(e, "le", bound);
    put_count(e, "_bucket", count);
    e->labels.size = shared;
}

void expose_histogram(exposition *e, const histogram *h, const uint64_t *bounds, uint64_t unit) {
    uint64_t below = 0;
    for (size_t i = 0; i < BUCKET_COUNT && bounds[i] > 0; i++) {
        char bound[32];
        snprintf(bound, sizeof bound, "%g", (double)bounds[i] / (double)unit);
        put_bucket(e, bound, below += h->buckets[i]);
    }
    put_bucket(e, "+Inf", h->count);
    put_series(e, "_sum");
    buffer_printf(e->out, "%.15g\n", (double)h->sum / (double)unit);
    put_count(e, "_count", h->count);
    e->labels.size = 0;
}
