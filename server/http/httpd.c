#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "server/http/private.h"

/* Half of this is read at a time. Less makes large bodies slow, and more makes small ones slow,
 * because the library clears it for every request. */
#define CONNECTION_MEMORY (128 * KIB)
#define PATROL_EVERY (20 * MILLISECOND)
/* How long a silent connection is given, when draining, in case its request is on the way. */
#define LINGER (100 * MILLISECOND)
#define LAST_WORDS (500 * MILLISECOND)

/* Longer than load balancers keep theirs, so that they never reuse one that we are closing. */
enum { IDLE_SECONDS = 120 };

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

static void on_alarm(uv_timer_t *timer) {
    httpd_wake(timer->data);
}

/* Runs once a turn, after the poll, so one run serves every socket and every finished job. */
static void pump(uv_check_t *check) {
    httpd *h = check->data;
    if (!uv_is_active((uv_handle_t *)h->pending)) return;
    uv_idle_stop(h->pending);
    MHD_run(h->daemon);

    MHD_UNSIGNED_LONG_LONG milliseconds;
    if (MHD_get_timeout(h->daemon, &milliseconds) != MHD_YES) return;
    if (milliseconds == 0)
        httpd_wake(h);
    else
        timer_ensure(h->alarm, on_alarm, milliseconds * MILLISECOND);
}

static void on_patrol(uv_timer_t *timer) {
    httpd *h = timer->data;
    exchanges_patrol(h);
    if (h->draining || !list_empty(&h->exchanges)) httpd_start_patrol(h);
}

void httpd_start_patrol(httpd *h) {
    timer_ensure(h->patrol, on_patrol, PATROL_EVERY);
}

/* The library would turn %2F into a separator, and cut the path at %00. */
static size_t leave_escaped(void *context, struct MHD_Connection *connection, char *text) {
    (void)context, (void)connection;
    return strlen(text);
}

/* Connections must leave descriptors for restarting a runner. */
static unsigned connection_limit(void) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    return (unsigned)MIN(files.rlim_cur / 4 * 3, 16384);
}

static void join_loop(httpd *h) {
    uv_loop_t *loop = uv_default_loop();
    h->alarm = loop_new_timer(h);
    h->patrol = loop_new_timer(h);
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
    /* clang-format off */
    h->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, exchange_on_access, h,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_NOTIFY_COMPLETED, exchange_on_end, h,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY,
        MHD_OPTION_CONNECTION_LIMIT, connection_limit(),
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_END);
    /* clang-format on */
    if (!h->daemon) {
        error_format(err, ERR_INTERNAL, "cannot start the HTTP server: %m");
        free(h);
        return NULL;
    }
    join_loop(h);
    return h;
}

/* The kernel has already told these clients that they are connected. */
static void accept_backlog(httpd *h, int listener) {
    for (;;) {
        struct sockaddr_storage peer;
        socklen_t size = sizeof peer;
        int fd = accept4(listener, (struct sockaddr *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) return;
        MHD_add_connection(h->daemon, fd, (struct sockaddr *)&peer, size);
    }
}

void httpd_stop_accepting(httpd *h) {
    if (h->draining) return;
    h->draining = true;
    h->last_busy = clock_now();
    int listener = MHD_quiesce_daemon(h->daemon);
    accept_backlog(h, listener);
    close(listener);
    httpd_start_patrol(h);
    httpd_wake(h);
}

bool httpd_is_drained(const httpd *h) {
    if (!list_empty(&h->exchanges) || uv_is_active((uv_handle_t *)h->pending)) return false;
    return clock_now() - h->last_busy >= LINGER ||
           !MHD_get_daemon_info(h->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections;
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
    void *handles[] = {h->sockets, h->pending, h->pump, h->alarm, h->patrol};
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        loop_free_handle(handles[i]);
    MHD_stop_daemon(h->daemon);
    free(h);
}
