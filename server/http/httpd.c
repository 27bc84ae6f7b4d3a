#include <limits.h>
#include <stdlib.h>

#include "server/http/private.h"

#define CHECK_TIMEOUTS_EVERY (20 * MILLISECOND)
/* How long a silent connection is given, when draining, in case its request is on the way. */
#define LINGER (100 * MILLISECOND)
#define LAST_WORDS (500 * MILLISECOND)

static void keep_awake(uv_idle_t *handle) {
    (void)handle;
}

void httpd_wake(httpd *h) {
    uv_idle_start(h->pending, keep_awake);
}

static void on_sockets(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    httpd_wake(poll->data);
}

/* Runs once a turn, after the poll, so one run serves every socket and every finished job. */
static void pump(uv_check_t *check) {
    httpd *h = check->data;
    if (!uv_is_active((uv_handle_t *)h->pending)) return;
    uv_idle_stop(h->pending);
    MHD_run(h->daemon);
    handshakes_park(h);

    /* It has no timeouts of its own, so any that it names means work that is left over. */
    if (!exchanges_only_hover(h) &&
        MHD_get_timeout(h->daemon, &(MHD_UNSIGNED_LONG_LONG){0}) == MHD_YES)
        httpd_wake(h);
}

static void on_timeout_check(uv_timer_t *timer) {
    httpd *h = timer->data;
    timeouts_check(h);
    if (h->draining || !list_empty(&h->exchanges)) httpd_watch_timeouts(h);
}

void httpd_watch_timeouts(httpd *h) {
    timer_ensure(h->timeout_check, on_timeout_check, CHECK_TIMEOUTS_EVERY);
}

/* The library would turn %2F into a separator, and cut the path at %00. */
static size_t leave_escaped(void *context, struct MHD_Connection *library, char *text) {
    (void)context, (void)library;
    return strlen(text);
}

/* The library will not start without a certificate or this, but each session gets its own. */
static int find_no_certificate(void) {
    return -1;
}

static struct MHD_Daemon *start_daemon(httpd *h) {
    struct MHD_OptionItem plain[] = {{MHD_OPTION_END, 0, NULL}};
    struct MHD_OptionItem secure[] = {
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
        {MHD_OPTION_HTTPS_CERT_CALLBACK, 0, (void *)find_no_certificate},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET;
    /* clang-format off */
    return MHD_start_daemon(
        flags | (h->plan.tls ? MHD_USE_TLS : 0), 0, NULL, NULL, exchange_on_access, h,
        MHD_OPTION_NOTIFY_CONNECTION, connection_on_change, h,
        MHD_OPTION_URI_LOG_CALLBACK, connection_on_request_line, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, exchange_on_end, h,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT_MAX,
        MHD_OPTION_ARRAY, h->plan.tls ? secure : plain,
        MHD_OPTION_END);
    /* clang-format on */
}

static void join_loop(httpd *h) {
    uv_loop_t *loop = uv_default_loop();
    h->sweep = loop_new_timer(h);
    h->timeout_check = loop_new_timer(h);
    h->hover_end = loop_new_timer(h);
    uv_idle_init(loop, h->pending = loop_new_handle(UV_IDLE, h));
    uv_check_init(loop, h->pump = loop_new_handle(UV_CHECK, h));
    uv_check_start(h->pump, pump);
    uv_poll_init(loop, h->sockets = loop_new_handle(UV_POLL, h),
                 MHD_get_daemon_info(h->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_poll_start(h->sockets, UV_READABLE, on_sockets);
    httpd_wake(h);
}

httpd *httpd_open(int listener, const httpd_plan *plan, error *err) {
    httpd *h = xcalloc(1, sizeof *h);
    h->plan = *plan;
    list_init(&h->exchanges);
    for (phase p = 0; p < PHASE_COUNT; p++)
        list_init(&h->phases[p]);
    id_source_init(&h->ids);
    if (!(h->daemon = start_daemon(h))) {
        if (plan->tls && MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
            error_format(err, ERR_INTERNAL, "this libmicrohttpd has no TLS; install one that has");
        else
            error_format(err, ERR_INTERNAL, "cannot start the HTTP server: %m");
        free(h);
        return NULL;
    }
    join_loop(h);
    admission_open(h, listener);
    return h;
}

void httpd_stop_accepting(httpd *h) {
    if (h->draining) return;
    h->draining = true;
    h->last_busy = clock_now();
    admission_close(h);
    httpd_watch_timeouts(h);
    httpd_wake(h);
}

bool httpd_is_drained(const httpd *h) {
    if (!list_empty(&h->exchanges) || uv_is_active((uv_handle_t *)h->pending)) return false;
    return clock_now() - h->last_busy >= LINGER || h->connection_count == 0;
}

static bool has_no_exchanges(void *context) {
    return list_empty(&((httpd *)context)->exchanges);
}

void httpd_close(httpd *h) {
    static const error closing = {ERR_UNAVAILABLE, "the server is shutting down"};
    if (!h) return;
    httpd_stop_accepting(h);
    exchanges_abort(h, &closing);
    loop_run_until(has_no_exchanges, h, LAST_WORDS);

    /* More may have begun meanwhile, and stopping with one suspended would abort the process. */
    exchanges_abort(h, &closing);
    handshakes_abort(h);
    void *handles[] = {h->sockets, h->pending, h->pump, h->sweep, h->timeout_check, h->hover_end};
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        loop_free_handle(handles[i]);
    MHD_stop_daemon(h->daemon);
    free(h);
}
