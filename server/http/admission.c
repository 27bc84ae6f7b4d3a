/* Who may connect. Beyond the limit, a few spare connections are still accepted, each for one
 * request: that is how a probe gets its answer, and anyone else the reason. */
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "server/http/private.h"

/* How long a spare connection is safe from those who wait for its place. */
#define SPARE_GRACE (50 * MILLISECOND)
#define AWAIT_SPARE (10 * MILLISECOND)
#define AWAIT_DESCRIPTOR (100 * MILLISECOND)
#define WARN_EVERY (60 * SECOND)

enum { MOST_SPARES = 64, ACCEPTS_PER_TURN = 32 };

static bool warning_is_due(admission *a) {
    if (loop_time() < a->quiet_until) return false;
    a->quiet_until = loop_time() + WARN_EVERY;
    return true;
}

/* The kernel hands out the lowest free descriptor, so a high one means that few are left. */
static bool check_room(const connection *c, error *err) {
    const httpd *h = c->httpd;
    if (h->connection_count - h->admission.spare_count >= h->plan.max_connections)
        return error_set(err, ERR_UNAVAILABLE,
                         "the server is at its limit of %zu connections (--max-connections); try "
                         "again shortly",
                         h->plan.max_connections);
    return (size_t)c->socket < h->admission.ceiling ||
           error_set(err, ERR_UNAVAILABLE,
                     "the server has no descriptors for more connections (ulimit -n); try again "
                     "shortly");
}

static void end_being_spare(connection *c) {
    c->httpd->admission.spare_count -= admission_is_spare(c);
    list_remove(&c->spare_link);
}

void admission_enter(connection *c) {
    admission *a = &c->httpd->admission;
    error err;
    if (!check_room(c, &err)) {
        list_append(&a->spares, &c->spare_link);
        a->spare_count++;
        if (warning_is_due(a)) log_warning("refusing clients: %s", err.text);
    }
    c->httpd->connection_count++;
}

void admission_leave(connection *c) {
    end_being_spare(c);
    c->httpd->connection_count--;
}

bool admission_check(connection *c, error *err) {
    if (!admission_is_spare(c)) return true;
    if (!check_room(c, err)) return false;
    end_being_spare(c);
    return true;
}

static void evict_spares(admission *a) {
    LIST_EACH (&a->spares, connection, spare_link, c) {
        if (loop_time() - c->opened < SPARE_GRACE) return;
        error err;
        if (c->phase == PHASE_CUT || admission_check(c, &err)) continue;
        if (c->phase == PHASE_NEW || c->phase == PHASE_HEADERS) connection_refuse(c, &err);
        connection_cut(c);
    }
}

static bool accept_one(httpd *h) {
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    int fd = accept4(h->admission.listener, (struct sockaddr *)&peer, &size,
                     SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) return false;
    MHD_add_connection(h->daemon, fd, (struct sockaddr *)&peer, size);
    httpd_wake(h);
    return true;
}

static void on_knock(uv_poll_t *poll, int status, int events);

static void watch(uv_timer_t *timer) {
    uv_poll_start(((httpd *)timer->data)->admission.knocks, UV_READABLE, on_knock);
}

/* The listener stays readable while anyone waits, so watching it would spin. */
static void look_away(admission *a, uint64_t duration) {
    uv_poll_stop(a->knocks);
    timer_once(a->pause, watch, duration);
}

static void on_knock(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    httpd *h = poll->data;
    admission *a = &h->admission;
    if (a->spare_count >= a->most_spares) {
        evict_spares(a);
        look_away(a, AWAIT_SPARE);
    }
    for (size_t i = 0; i < ACCEPTS_PER_TURN && a->spare_count < a->most_spares; i++) {
        if (accept_one(h)) continue;
        if (errno == EAGAIN || errno == ECONNABORTED) return;
        if (warning_is_due(a)) log_warning("cannot accept connections for now: %m");
        look_away(a, AWAIT_DESCRIPTOR);
        return;
    }
}

void admission_open(httpd *h, int listener) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    admission *a = &h->admission;
    *a = (admission){.listener = listener,
                     .knocks = loop_new_handle(UV_POLL, h),
                     .pause = loop_new_timer(h),
                     .most_spares = MIN(files.rlim_cur / 16 + 1, MOST_SPARES)};
    /* The last quarter is for restarting runners, and for reading files. */
    a->ceiling = files.rlim_cur / 4 * 3 - a->most_spares;
    list_init(&a->spares);
    uv_poll_init(uv_default_loop(), a->knocks, listener);
    watch(a->pause);
}

void admission_close(httpd *h) {
    /* The kernel has already told these clients that they are connected. */
    while (accept_one(h))
        continue;
    loop_free_handle(h->admission.knocks);
    loop_free_handle(h->admission.pause);
    close(h->admission.listener);
}
