#include "server/http/admission.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "server/http/refusal.h"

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

/* `c` counts as a spare. The kernel hands out the lowest free descriptor, so a high one means that
 * few are left. */
static bool check_room(const admission *a, const connection *c, error *err) {
    size_t most = a->connections->plan->max_connections;
    if (a->connections->count - a->spare_count >= most)
        return error_set(err, ERR_UNAVAILABLE,
                         "the server is at its limit of %zu connections (--max-connections); try "
                         "again shortly",
                         most);
    return (size_t)c->socket < a->ceiling ||
           error_set(err, ERR_UNAVAILABLE,
                     "the server has no descriptors for more connections (ulimit -n); try again "
                     "shortly");
}

void admission_leave(admission *a, connection *c) {
    a->spare_count -= admission_is_spare(c);
    list_remove(&c->spare_link);
}

bool admission_check(admission *a, connection *c, error *err) {
    if (!admission_is_spare(c)) return true;
    if (!check_room(a, c, err)) return false;
    admission_leave(a, c);
    return true;
}

void admission_enter(admission *a, connection *c) {
    list_append(&a->spares, &c->spare_link);
    a->spare_count++;
    error err;
    if (!admission_check(a, c, &err) && warning_is_due(a))
        log_warning("refusing clients: %s", err.text);
}

static void evict_spares(admission *a) {
    LIST_EACH (&a->spares, connection, spare_link, c) {
        if (loop_time() - c->opened < SPARE_GRACE) return;
        error err;
        if (c->phase == PHASE_CUT || admission_check(a, c, &err)) continue;
        connection_check_handshake(c);
        if (c->phase == PHASE_IDLE || c->phase == PHASE_HEADERS)
            refusal_send(c, MHD_HTTP_SERVICE_UNAVAILABLE, &err);
        connection_cut(c);
    }
}

static bool accept_one(admission *a) {
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    int fd = accept4(a->listener, (struct sockaddr *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) return false;
    shards_add(a->shards, fd, (struct sockaddr *)&peer, size);
    return true;
}

static void on_knock(uv_poll_t *poll, int status, int events);

static void watch(uv_timer_t *timer) {
    uv_poll_start(((admission *)timer->data)->knocks, UV_READABLE, on_knock);
}

/* The listener stays readable while anyone waits, so watching it would spin. */
static void look_away(admission *a, uint64_t duration) {
    uv_poll_stop(a->knocks);
    timer_once(a->pause, watch, duration);
}

static void on_knock(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    admission *a = poll->data;
    if (a->spare_count >= a->most_spares) {
        evict_spares(a);
        look_away(a, AWAIT_SPARE);
    }
    for (size_t i = 0; i < ACCEPTS_PER_TURN && a->spare_count < a->most_spares; i++) {
        if (accept_one(a)) continue;
        if (errno == EAGAIN || errno == ECONNABORTED) return;
        if (warning_is_due(a)) log_warning("cannot accept connections for now: %m");
        look_away(a, AWAIT_DESCRIPTOR);
        return;
    }
}

void admission_open(admission *a, int listener, const connection_set *connections,
                    shard_set *shards) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    *a = (admission){.connections = connections,
                     .shards = shards,
                     .listener = listener,
                     .knocks = loop_new_handle(UV_POLL, a),
                     .pause = loop_new_timer(a),
                     .most_spares = MIN(files.rlim_cur / 16 + 1, MOST_SPARES)};
    /* The last quarter is for restarting runners, and for reading files. */
    a->ceiling = files.rlim_cur / 4 * 3 - a->most_spares;
    list_init(&a->spares);
    uv_poll_init(uv_default_loop(), a->knocks, listener);
    watch(a->pause);
}

void admission_close(admission *a) {
    /* The kernel has already told these clients that they are connected. */
    while (accept_one(a))
        continue;
    loop_free_handle(a->knocks);
    loop_free_handle(a->pause);
    close(a->listener);
}
