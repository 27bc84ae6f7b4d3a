/* Scans the repository again whenever it may have changed: on the file system's word, every so
 * often for those that give none, and when asked. */
#pragma once

#include "server/event/background_work.h"
#include "server/repository/scan.h"

typedef struct watcher watcher;

typedef struct watcher_events {
    void (*before_scan)(void *owner, scan *next); /* may fill its `configs` */
    void (*after_scan)(void *owner, scan *found); /* may take its sources */
} watcher_events;

struct watcher {
    const options *options;
    const watcher_events *tell;
    void *owner;
    bool watches;
    int inotify;
    uint64_t begun, ended; /* how many scans */

    /* Private. */
    uv_poll_t *events;
    uv_timer_t *timer;
    background_work background;
    scan scan;
    uint64_t due, cost, last_cost; /* the scan under way writes `cost` */
};

/* It scans at once. After that, unless it `watches`, it scans only when asked. */
void watcher_open(watcher *w, const options *o, bool watches, const watcher_events *tell,
                  void *owner);
/* It must stay where it is until background work is finished. */
void watcher_close(watcher *w);

void watcher_scan_within(watcher *w, uint64_t delay);
/* Returns what `ended` will be once a scan that begins after this call is over. */
uint64_t watcher_scan_now(watcher *w);
