#include "server/client/span_exporter.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "server/client/collector.h"
#include "server/client/url_parts.h"

/* Its thread holds as much again while it sends. */
#define MOST_QUEUED (4 * MIB)
#define FIRST_PAUSE (250 * MILLISECOND)
#define LONGEST_PAUSE (30 * SECOND)
#define WARN_EVERY (60 * SECOND)
#define TIME_AT_EXIT SECOND
/* For a post that began before the exit, or a name server, which libcurl cannot give up on. */
#define GRACE (500 * MILLISECOND)
#define NEVER UINT64_MAX

enum { MOST_TRIES = 6 };

struct span_exporter {
    const trace_settings *settings;
    pthread_t thread;
    atomic_bool is_full;
    atomic_uint_fast64_t sent, crowded_out, undelivered;

    pthread_mutex_t lock; /* of these five */
    pthread_cond_t changed;
    span_list queue;
    uint64_t oldest_at;
    uint64_t stop_at; /* NEVER until it is closed */
    bool has_stopped;

    /* The thread's. */
    collector *collector;
    bool is_failing;
    uint64_t warned_at, losses_told;
};

/* With the lock held. False once that time has come. */
static bool wait_until(span_exporter *e, uint64_t when) {
    if (when == NEVER) return pthread_cond_wait(&e->changed, &e->lock) == 0;
    struct timespec limit = {(time_t)(when / SECOND), (long)(when % SECOND)};
    return pthread_cond_clockwait(&e->changed, &e->lock, CLOCK_MONOTONIC, &limit) == 0;
}

/* The thread. */

static bool is_due(const span_exporter *e) {
    return e->stop_at != NEVER || e->is_full || e->queue.count >= e->settings->batch_size;
}

/* Exchanges the queue for `spare`. False when there will be no more. */
static bool take_queue(span_exporter *e, span_list *spare) {
    pthread_mutex_lock(&e->lock);
    while (!is_due(e) &&
           wait_until(e, e->queue.count > 0 ? e->oldest_at + e->settings->delay : NEVER))
        continue;
    span_list taken = e->queue;
    e->queue = (span_list){.packed = {spare->packed.data, 0, spare->packed.capacity}};
    e->is_full = false;
    bool goes_on = taken.count > 0 || e->stop_at == NEVER;
    pthread_mutex_unlock(&e->lock);
    *spare = taken;
    return goes_on;
}

/* Closing cuts a pause short. */
static void pause_for(span_exporter *e, uint64_t duration) {
    uint64_t until = clock_now() + duration;
    pthread_mutex_lock(&e->lock);
    while (e->stop_at == NEVER && wait_until(e, until))
        continue;
    pthread_mutex_unlock(&e->lock);
}

static uint64_t stop_time(span_exporter *e) {
    pthread_mutex_lock(&e->lock);
    uint64_t when = e->stop_at;
    pthread_mutex_unlock(&e->lock);
    return when;
}

static void note_outcome(span_exporter *e, const error *failure) {
    bytes host = url_host(e->settings->url);
    if (failure && !e->is_failing)
        log_warning("cannot send spans to %.*s: %s", BYTES_ARG(host), failure->text);
    if (!failure && e->is_failing) log_info("spans reach %.*s again", BYTES_ARG(host));
    e->is_failing = failure != NULL;
}

/* Returns how many of its spans the collector took. */
static uint64_t deliver(span_exporter *e, bytes body, size_t count) {
    for (unsigned tries = 1;; tries++) {
        uint64_t stop_at = stop_time(e), now = clock_now();
        if (now >= stop_at) return 0;
        receipt got;
        error err;
        bool ok = collector_post(e->collector, body, MIN(e->settings->timeout, stop_at - now), &got,
                                 &err);
        note_outcome(e, ok ? NULL : &err);
        if (ok) return count - MIN(got.rejected, count);
        if (!got.may_pass || tries == MOST_TRIES || stop_at != NEVER) return 0;
        pause_for(e, MIN(MAX(FIRST_PAUSE << (tries - 1), got.retry_after), LONGEST_PAUSE));
    }
}

static void warn_of_losses(span_exporter *e, bool is_last) {
    span_counts counts = exporter_counts(e);
    uint64_t losses = counts.crowded_out + counts.undelivered, now = clock_now();
    if (losses == e->losses_told) return;
    if (!is_last && e->warned_at && now - e->warned_at < WARN_EVERY) return;
    log_warning("spans dropped so far: %" PRIu64 " for a full queue, and %" PRIu64
                " that the collector did not take",
                counts.crowded_out, counts.undelivered);
    e->losses_told = losses;
    e->warned_at = now;
}

static void send_all(span_exporter *e, const span_list *spans) {
    bytes rest = buffer_view(&spans->packed);
    for (size_t left = spans->count; left > 0;) {
        size_t count = MIN(left, e->settings->batch_size);
        buffer body = {0};
        otlp_put_request(&body, &e->settings->resource, &rest, count);
        uint64_t taken = deliver(e, buffer_view(&body), count);
        buffer_free(&body);
        e->sent += taken;
        e->undelivered += count - taken;
        left -= count;
        warn_of_losses(e, false);
    }
}

static void *run(void *context) {
    span_exporter *e = context;
    span_list spans = {0};
    while (take_queue(e, &spans))
        send_all(e, &spans);
    buffer_free(&spans.packed);
    warn_of_losses(e, true);
    pthread_mutex_lock(&e->lock);
    e->has_stopped = true;
    pthread_cond_broadcast(&e->changed);
    pthread_mutex_unlock(&e->lock);
    return NULL;
}

/* Its owner. */

static void destroy(span_exporter *e) {
    collector_close(e->collector);
    buffer_free(&e->queue.packed);
    pthread_cond_destroy(&e->changed);
    pthread_mutex_destroy(&e->lock);
    free(e);
}

static bool start_thread(span_exporter *e, error *err) {
    int failure = pthread_create(&e->thread, NULL, run, e);
    return !failure || error_set(err, ERR_UNAVAILABLE,
                                 "cannot start a thread to send spans: %s" PROCESS_LIMIT_CURE,
                                 strerror(failure));
}

span_exporter *exporter_open(const trace_settings *s, error *err) {
    span_exporter *e = xmalloc(sizeof *e);
    *e = (span_exporter){.settings = s,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER,
                         .stop_at = NEVER,
                         .collector = collector_open(s, err)};
    if (e->collector && start_thread(e, err)) return e;
    destroy(e);
    return NULL;
}

bool exporter_close(span_exporter *e) {
    pthread_mutex_lock(&e->lock);
    e->stop_at = clock_now() + TIME_AT_EXIT;
    pthread_cond_broadcast(&e->changed);
    while (!e->has_stopped && wait_until(e, e->stop_at + GRACE))
        continue;
    bool has_stopped = e->has_stopped;
    pthread_mutex_unlock(&e->lock);
    if (!has_stopped) {
        pthread_detach(e->thread);
        return false;
    }
    pthread_join(e->thread, NULL);
    destroy(e);
    return true;
}

void exporter_add(span_exporter *e, const span_list *spans) {
    span_list *q = &e->queue;
    pthread_mutex_lock(&e->lock);
    bool was_due = is_due(e), was_empty = q->count == 0;
    if (q->count + spans->count > e->settings->queue_size ||
        q->packed.size + spans->packed.size > MOST_QUEUED) {
        e->is_full = true;
        e->crowded_out += spans->count;
    } else {
        if (was_empty) e->oldest_at = clock_now();
        buffer_append(&q->packed, spans->packed.data, spans->packed.size);
        q->count += spans->count;
    }
    bool wakes = was_empty || is_due(e) != was_due;
    pthread_mutex_unlock(&e->lock);
    if (wakes) pthread_cond_signal(&e->changed);
}

bool exporter_is_full(const span_exporter *e) {
    return e->is_full;
}

void exporter_count_dropped(span_exporter *e, size_t count) {
    e->crowded_out += count;
}

span_counts exporter_counts(const span_exporter *e) {
    return (span_counts){e->sent, e->crowded_out, e->undelivered};
}
