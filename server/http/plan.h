/* What an HTTP server is told by its owner. */
#pragma once

#include <stdatomic.h>

#include "server/http/admission.h"

struct exchange;

enum { STATUS_LIMIT = 600 };

typedef struct httpd_plan {
    uint64_t timeout, idle_timeout, client_timeout;
    connection_limit *connections;
    bool access_log;
    certificate *const *tls; /* where the current ones are kept; NULL for plain HTTP */
    /* A request's headers have arrived. This must call exchange_own() or exchange_reply(). */
    void (*begin)(void *context, struct exchange *x);
    void *context;
    _Atomic uint64_t *responses; /* STATUS_LIMIT counters, by status */
} httpd_plan;
