#include "server/repository/watcher.h"

#include <sys/inotify.h>
#include <unistd.h>

#include "server/event/loop.h"

/* One copy is many events. */
#define GATHER (20 * MILLISECOND)

/* However large the repository, scanning gets only a share of one core: one part in this many. */
enum { SHARE_FOR_EVENTS = 4, SHARE_FOR_POLLING = 50 };

static void on_due(uv_timer_t *timer);

static void arm(watcher *w) {
    uint64_t now = clock_now();
    if (w->timer && w->begun == w->ended && w->due != FOREVER)
        timer_once(w->timer, on_due, w->due - MIN(w->due, now));
}

void watcher_scan_within(watcher *w, uint64_t delay) {
    w->due = MIN(w->due, clock_now() + delay);
    arm(w);
}

uint64_t watcher_scan_now(watcher *w) {
    watcher_scan_within(w, 0);
    return w->begun + 1;
}

static void run_scan(background_work *c) {
    watcher *w = CONTAINER_OF(c, watcher, background);
    /* By the clock on the wall, a disk that stalled would put off the next scan many times as long.
     */
    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    scan_run(&w->scan);
    w->cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
}

static void poll_later(watcher *w) {
    if (w->watches)
        watcher_scan_within(w, MAX(w->options->poll_interval, SHARE_FOR_POLLING * w->last_cost));
    arm(w);
}

static void after_scan(background_work *c) {
    watcher *w = CONTAINER_OF(c, watcher, background);
    w->ended++;
    w->last_cost = w->cost;
    if (w->timer) w->tell->after_scan(w->owner, &w->scan);
    scan_free(&w->scan);
    if (!w->timer && w->inotify >= 0) close(w->inotify);
    poll_later(w);
}

static void on_due(uv_timer_t *timer) {
    watcher *w = timer->data;
    if (w->begun > w->ended) return;
    w->begun++;
    w->due = FOREVER;
    w->scan = (scan){.options = w->options, .inotify = w->inotify, .is_first = w->begun == 1};
    w->tell->before_scan(w->owner, &w->scan);
    background_start(&w->background, run_scan, after_scan);
}

static void on_events(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    watcher *w = poll->data;
    _Alignas(struct inotify_event) char unread[4 * KIB];
    while (read(w->inotify, unread, sizeof unread) > 0)
        continue;
    watcher_scan_within(w, MAX(GATHER, SHARE_FOR_EVENTS * w->last_cost));
}

void watcher_open(watcher *w, const options *o, bool watches, const watcher_events *tell,
                  void *owner) {
    *w = (watcher){.options = o,
                   .tell = tell,
                   .owner = owner,
                   .watches = watches,
                   .inotify = watches ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1,
                   .timer = loop_new_timer(w)};
    if (w->inotify >= 0) {
        uv_poll_init(uv_default_loop(), w->events = loop_new_handle(UV_POLL, w), w->inotify);
        uv_poll_start(w->events, UV_READABLE, on_events);
    }
    arm(w);
}

void watcher_close(watcher *w) {
    loop_free_handle(w->timer);
    loop_free_handle(w->events);
    w->timer = NULL;
    /* A scan that is under way is still using it. */
    if (w->begun == w->ended && w->inotify >= 0) close(w->inotify);
}
