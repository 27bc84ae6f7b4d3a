#include "server/http/admission.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "server/event/loop.h"

/* How long a spare connection is safe from those who wait for its place. */
#define SPARE_GRACE (50 * MILLISECOND)
#define AWAIT_SPARE (10 * MILLISECOND)
#define AWAIT_DESCRIPTOR (100 * MILLISECOND)
#define WARN_EVERY (60 * SECOND)

enum { MOST_SPARES = 64, ACCEPTS_PER_TURN = 32 };

struct admission {
    admission_plan plan;
    int listener;
    uv_poll_t *knocks;
    uv_timer_t *pause;
    size_t ceiling; /* descriptors from here on go to spare connections only */
    list spares;    /* oldest first */
    size_t socket_count, spare_count, most_spares;
    uint64_t quiet_until;
};

static bool warning_is_due(admission *a) {
    if (loop_time() < a->quiet_until) return false;
    a->quiet_until = loop_time() + WARN_EVERY;
    return true;
}

/* The kernel hands out the lowest free descriptor, so a high one means that few are left. */
static bool check_room(const client_socket *s, error *err) {
    const connection_limit *limit = s->admission->plan.limit;
    if (limit->count >= limit->most)
        return error_set(err, ERR_UNAVAILABLE,
                         "the server is at its limit of %zu connections (--max-connections); try "
                         "again shortly",
                         limit->most);
    return (size_t)s->fd < s->admission->ceiling ||
           error_set(err, ERR_UNAVAILABLE,
                     "the server has no descriptors for more connections (ulimit -n); try again "
                     "shortly");
}

bool admission_is_spare(const client_socket *s) {
    assert(on_loop_thread());
    return !list_empty(&s->spare_link);
}

bool admission_check(client_socket *s, error *err) {
    if (!admission_is_spare(s)) return true;
    if (!check_room(s, err)) return false;
    if (s->is_evicted)
        return error_set(err, ERR_UNAVAILABLE,
                         "the server had no room for this connection; try again shortly");
    list_remove(&s->spare_link);
    s->admission->spare_count--;
    s->admission->plan.limit->count++;
    return true;
}

static void release(client_socket *s) {
    if (--s->holds > 0) return;
    s->admission->socket_count--;
    certificate_release(s->certificate);
    free(s);
}

static void on_left(letter *l) {
    client_socket *s = CONTAINER_OF(l, client_socket, letter);
    if (admission_is_spare(s))
        s->admission->spare_count--;
    else
        s->admission->plan.limit->count--;
    list_remove(&s->spare_link);
    io_thread_release(s->thread);
    release(s);
}

void admission_leave(client_socket *s) {
    s->has_left = true;
    post_to_main(&s->letter, on_left);
}

/* It holds the socket and comes back, since it may cross the news that the client has left. */
typedef struct eviction {
    letter letter;
    client_socket *socket;
    error why;
} eviction;

static void after_eviction(letter *l) {
    eviction *e = CONTAINER_OF(l, eviction, letter);
    release(e->socket);
    free(e);
}

static void on_eviction(letter *l) {
    eviction *e = CONTAINER_OF(l, eviction, letter);
    if (!e->socket->has_left) e->socket->admission->plan.evict(e->socket, &e->why);
    post_to_main(l, after_eviction);
}

static void evict_spares(admission *a) {
    LIST_EACH (&a->spares, client_socket, spare_link, s) {
        if (loop_time() - s->opened < SPARE_GRACE) return;
        error why;
        if (s->is_evicted || admission_check(s, &why)) continue;
        eviction *e = xmalloc(sizeof *e);
        *e = (eviction){.socket = s, .why = why};
        s->is_evicted = true;
        s->holds++;
        post_to_io(s->thread, &e->letter, on_eviction);
    }
}

static void on_arrival(letter *l) {
    client_socket *s = CONTAINER_OF(l, client_socket, letter);
    s->admission->plan.connect(s->admission->plan.context, s);
}

static void enter(admission *a, client_socket *s) {
    s->thread = io_thread_take();
    s->certificate = a->plan.tls ? certificate_hold(*a->plan.tls) : NULL;
    a->socket_count++;
    list_append(&a->spares, &s->spare_link);
    a->spare_count++;
    error err;
    if (!admission_check(s, &err) && warning_is_due(a))
        log_warning("refusing clients: %s", err.text);
    post_to_io(s->thread, &s->letter, on_arrival);
}

static bool accept_one(admission *a) {
    client_socket found = {
        .address_size = sizeof found.address, .admission = a, .opened = loop_time(), .holds = 1};
    found.fd = accept4(a->listener, (struct sockaddr *)&found.address, &found.address_size,
                       SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (found.fd < 0) return false;
    client_socket *s = xmalloc(sizeof *s);
    *s = found;
    enter(a, s);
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

admission *admission_open(int listener, const admission_plan *plan) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    admission *a = xmalloc(sizeof *a);
    *a = (admission){.plan = *plan,
                     .listener = listener,
                     .knocks = loop_new_handle(UV_POLL, a),
                     .pause = loop_new_timer(a),
                     .most_spares = MIN(files.rlim_cur / 16 + 1, MOST_SPARES)};
    /* The last quarter is for restarting runners, and for reading files. */
    a->ceiling = files.rlim_cur / 4 * 3 - a->most_spares;
    list_init(&a->spares);
    uv_poll_init(loop_current(), a->knocks, listener);
    watch(a->pause);
    return a;
}

void admission_stop(admission *a) {
    /* The kernel has already told these clients that they are connected. */
    while (accept_one(a))
        continue;
    loop_free_handle(a->knocks);
    loop_free_handle(a->pause);
    close(a->listener);
}

bool admission_is_empty(const admission *a) {
    return a->socket_count == 0;
}

void admission_close(admission *a) {
    assert(admission_is_empty(a));
    free(a);
}
