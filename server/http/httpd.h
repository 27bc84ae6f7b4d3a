/* The HTTP server: libmicrohttpd with no thread of its own, driven by the loop. */
#pragma once

#include "server/access/certificate.h"
#include "server/http/exchange.h"

typedef struct httpd httpd;

enum { STATUS_LIMIT = 600 };

typedef struct httpd_plan {
    uint64_t timeout, idle_timeout, client_timeout;
    size_t max_connections;
    bool access_log;
    certificate *const *tls; /* where the current ones are kept; NULL for plain HTTP */
    /* A request's headers have arrived. This must call exchange_own() or exchange_reply(). */
    void (*begin)(void *context, exchange *x);
    void *context;
    uint64_t *responses; /* STATUS_LIMIT counters, by status */
} httpd_plan;

/* Takes over `listener`. */
httpd *httpd_open(int listener, const httpd_plan *plan, error *err);

/* Takes no more connections, and ends each open one after its next reply. */
void httpd_stop_accepting(httpd *h);
/* Whether every request has been answered, and no open connection looks about to send one. */
bool httpd_is_drained(const httpd *h);
/* Aborts what is left, and runs the loop briefly to let those replies out. Accepts NULL. */
void httpd_close(httpd *h);
