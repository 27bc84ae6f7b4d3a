/* Posts to an OpenTelemetry collector, by libcurl, which also heeds the proxy variables. It blocks,
 * and is for one thread at a time. */
#pragma once

#include "server/client/trace_settings.h"

typedef struct collector collector;

typedef struct receipt {
    uint64_t rejected;    /* spans, of a batch that was taken */
    bool may_pass;        /* it failed in a way that another try may not */
    uint64_t retry_after; /* or 0 */
} receipt;

/* Borrows the settings. */
collector *collector_open(const trace_settings *s, error *err);
/* Accepts NULL. */
void collector_close(collector *c);

/* No error quotes the answer, which may echo a secret header. */
bool collector_post(collector *c, bytes body, uint64_t timeout, receipt *out, error *err);
