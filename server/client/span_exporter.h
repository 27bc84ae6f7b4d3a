/* A bounded queue of spans, and the thread that sends them to a collector in batches. Nothing here
 * waits for the collector, except closing. */
#pragma once

#include "server/client/otlp.h"
#include "server/client/trace_settings.h"

typedef struct span_exporter span_exporter;

typedef struct span_counts {
    uint64_t sent;
    uint64_t crowded_out; /* the queue was full */
    uint64_t undelivered; /* the collector refused them, or could not be reached */
} span_counts;

/* Borrows the settings. */
span_exporter *exporter_open(const trace_settings *s, error *err);
/* Sends what is left, for a short time. False if the thread is still held up after that: the
 * process must then end with _exit(), and keep the settings until it does. */
bool exporter_close(span_exporter *e);

/* Copies all of them, or none if they do not fit. */
void exporter_add(span_exporter *e, const span_list *spans);
/* Whether the last ones did not fit. Packing more is then wasted: only count them. */
bool exporter_is_full(const span_exporter *e);
void exporter_count_dropped(span_exporter *e, size_t count);

span_counts exporter_counts(const span_exporter *e);
