/* What an HTTP server is told by its owner. */
#pragma once

#include "server/access/certificate.h"

struct exchange;

enum { STATUS_LIMIT = 600 };

typedef struct httpd_plan {
    uint64_t timeout, idle_timeout, client_timeout;
    size_t max_connections;
    bool access_log;
    certificate *const *tls; /* where the current ones are kept; NULL for plain HTTP */
    /* A request's headers have arrived. This must call exchange_own() or exchange_reply(). */
    void (*begin)(void *context, struct exchange *x);
    void *context;
    uint64_t *responses; /* STATUS_LIMIT counters, by status */
} httpd_plan;
