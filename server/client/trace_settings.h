/* Which requests are traced, and where their spans go. --otlp-endpoint beats Triton's
 * --trace-config, which beats OpenTelemetry's variables. Read them before other threads start. */
#pragma once

#include "config/options.h"

typedef struct sampling {
    bool heeds_parent; /* a request with a traceparent is traced if its parent was */
    /* For the others. */
    double ratio;   /* by the trace's id */
    uint64_t every; /* unless 0, only every so manyth of those */
    uint64_t most;  /* in all */
} sampling;

typedef struct trace_settings {
    char *url; /* NULL if tracing is off */
    pair_list headers, resource;
    const char *trusted_certificates, *client_certificate, *client_key; /* files, or NULL */
    sampling sampling;
    uint64_t timeout, delay;
    uint64_t queue_size, batch_size; /* in spans */
} trace_settings;

/* Fails only over --otlp-endpoint. The variables are often set for a whole cluster, so what is
 * wrong or missing there is a warning. No message quotes a header or a URL. Free `out` whether this
 * succeeds or not. */
bool trace_settings_read(trace_settings *out, const options *o, error *err);
void trace_settings_free(trace_settings *s);
