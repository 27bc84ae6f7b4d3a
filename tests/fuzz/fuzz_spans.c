/* The settings for tracing, and spans on their way out. The input has a line for each of
 * `variables`, then one for --trace-config and one for a span's text; the rest is a collector's
 * answer.
 *
 * No header can end early, the URL is one word, limits are usable, and every text that is exported
 * is UTF-8. */
#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"
#include "fuzz.h"
#include "otlp.pb-c.h"
#include "server/client/otlp.h"
#include "server/client/trace_settings.h"

static const char *const variables[] = {
    "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_HEADERS", "OTEL_RESOURCE_ATTRIBUTES",
    "OTEL_TRACES_SAMPLER",         "OTEL_TRACES_SAMPLER_ARG",    "OTEL_BSP_MAX_QUEUE_SIZE",
};

static void check_settings(const trace_settings *s) {
    for (const char *c = s->url; *c; c++)
        REQUIRE(isgraph((unsigned char)*c));
    for (size_t i = 0; i < s->headers.count; i++)
        REQUIRE(!strpbrk(s->headers.keys[i], ": \r\n") && !strpbrk(s->headers.values[i], "\r\n"));
    REQUIRE(s->sampling.ratio >= 0 && s->sampling.ratio <= 1);
    REQUIRE(s->batch_size >= 1 && s->batch_size <= s->queue_size && s->delay > 0);
}

static bool is_text(ProtobufCBinaryData field) {
    return utf8_valid((bytes){(const char *)field.data, field.len});
}

static void check_export(bytes body) {
    Otlp__Request *read = otlp__request__unpack(NULL, body.size, (const uint8_t *)body.data);
    REQUIRE(read);
    const Otlp__Resource *resource = read->resource_spans[0]->resource;
    for (size_t i = 0; i < resource->n_attributes; i++)
        REQUIRE(utf8_valid(bytes_of(resource->attributes[i]->key)) &&
                is_text(resource->attributes[i]->value->text));
    ProtobufCBinaryData packed = read->resource_spans[0]->scope_spans[0]->spans[0];
    Otlp__Span *span = otlp__span__unpack(NULL, packed.len, packed.data);
    REQUIRE(span && is_text(span->name) && is_text(span->attributes[0]->value->text) &&
            is_text(span->status->message));
    otlp__span__free_unpacked(span, NULL);
    otlp__request__free_unpacked(read, NULL);
}

static void export_one(const trace_settings *s, const char *text) {
    span_attribute only = {"key", .text = bytes_of(text)};
    span_list spans = {0};
    otlp_add_span(
        &spans,
        &(otlp_span){
            .id = 1, .name = only.text, .attributes = &only, .attribute_count = 1, .error = text});
    bytes packed = buffer_view(&spans.packed);
    buffer body = {0};
    otlp_put_request(&body, &s->resource, &packed, spans.count);
    REQUIRE(packed.size == 0);
    check_export(buffer_view(&body));
    buffer_free(&body);
    buffer_free(&spans.packed);
}

void fuzz_one(bytes input) {
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        /* setenv() would keep every value for ever. */
        static char entries[COUNT_OF(variables)][512];
        bytes value = take_line(&input);
        snprintf(entries[i], sizeof entries[i], "%s=%.*s", variables[i], (int)value.size,
                 value.data);
        putenv(entries[i]);
    }
    options o = {.trace_config = copy_text(take_line(&input))};
    char *text = copy_text(take_line(&input));
    trace_settings s;
    REQUIRE(trace_settings_read(&s, &o, &(error){0}));
    if (s.url) {
        check_settings(&s);
        export_one(&s, text);
    }
    REQUIRE(otlp_rejected_spans(input) <= INT64_MAX);
    trace_settings_free(&s);
    free(text);
    free(o.trace_config);
}
