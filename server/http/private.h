/* What httpd.c and exchange.c know of each other. */
#pragma once

#include <microhttpd.h>

#include "base/list.h"
#include "server/http/httpd.h"
#include "server/loop.h"

struct httpd {
    httpd_plan plan;
    struct MHD_Daemon *daemon;
    list exchanges; /* oldest first */
    bool draining;
    uint64_t last_busy; /* kept only while draining */

    uv_poll_t *sockets;
    uv_idle_t *pending; /* active while the library has work, which keeps the loop from sleeping */
    uv_check_t *pump;
    uv_timer_t *alarm, *patrol;
};

/* Has the library run before the loop next sleeps. */
void httpd_wake(httpd *h);
void httpd_start_patrol(httpd *h);

/* The library's two callbacks. */
enum MHD_Result exchange_on_access(void *context, struct MHD_Connection *connection,
                                   const char *path, const char *method, const char *version,
                                   const char *data, size_t *size, void **state);
void exchange_on_end(void *context, struct MHD_Connection *connection, void **state,
                     enum MHD_RequestTerminationCode how);

/* Aborts the exchanges whose deadline has passed or whose client has left. */
void exchanges_patrol(httpd *h);
void exchanges_abort(httpd *h, const error *why);
