/* What the parts of an httpd know of each other. */
#pragma once

#include "server/http/access_log.h"
#include "server/http/connection.h"
#include "server/http/trace.h"

typedef struct admission {
    int listener;
    uv_poll_t *knocks;
    uv_timer_t *pause;
    size_t ceiling; /* descriptors from here on go to spare connections only */
    list spares;    /* oldest first */
    size_t spare_count, most_spares;
    uint64_t quiet_until;
} admission;

struct httpd {
    httpd_plan plan;
    struct MHD_Daemon *daemon;
    admission admission;
    list phases[PHASE_COUNT]; /* of connections */
    size_t connection_count, warm_count;
    bool handshakes_moved;
    list exchanges; /* oldest first */
    size_t exchange_count, hovering_count, suspended_count;
    id_source ids;
    bool draining;
    uint64_t last_busy; /* kept only while draining */

    uv_poll_t *sockets;
    uv_idle_t *pending; /* active while the library has work, which keeps the loop from sleeping */
    uv_check_t *pump;
    uv_timer_t *timeout_check, *sweep, *hover_end;
};

/* httpd.c. Waking has the library run before the loop next sleeps. */
void httpd_wake(httpd *h);
void httpd_watch_timeouts(httpd *h);

/* admission.c. Opening takes over `listener`. */
void admission_open(httpd *h, int listener);
void admission_close(httpd *h);
void admission_enter(connection *c);
void admission_leave(connection *c);
/* Fails for a spare connection, unless there is room for it by now. */
bool admission_check(connection *c, error *err);

static inline bool admission_is_spare(const connection *c) {
    return !list_empty(&c->spare_link);
}

/* handshake.c. Park after each run of the library. */
void handshake_begin(connection *c);
void handshake_resume(connection *c);
void handshakes_park(httpd *h);
void handshakes_abort(httpd *h);

/* exchange.c: the library's two callbacks. */
enum MHD_Result exchange_on_access(void *context, struct MHD_Connection *library, const char *path,
                                   const char *method, const char *version, const char *data,
                                   size_t *size, void **state);
void exchange_on_end(void *context, struct MHD_Connection *library, void **state,
                     enum MHD_RequestTerminationCode how);

/* waiting.c. Whether the loop may sleep although the library claims to have work. */
bool exchanges_only_hover(httpd *h);

/* connection_timeouts.c: ends the exchanges whose deadline has passed, or whose client is slow or
 * has left. */
void timeouts_check(httpd *h);
void exchanges_abort(httpd *h, const error *why);
