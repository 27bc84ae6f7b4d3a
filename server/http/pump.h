/* Runs libmicrohttpd from its thread's loop: only when it has something to do. */
#pragma once

#include <microhttpd.h>

#include "server/event/loop.h"

/* libmicrohttpd asks to be run again at once even if it only waits, for a TLS handshake or for a
 * reply. This says how long the loop may sleep all the same; 0 is not at all. `was_woken` is false
 * if the last run was only at libmicrohttpd's own asking. */
typedef uint64_t rest_chooser(void *context, bool was_woken);

typedef struct pump {
    struct MHD_Daemon *library;
    rest_chooser *rest;
    void *context;
    bool is_woken;

    uv_poll_t *sockets;
    uv_idle_t *awake;        /* active while a run is due, which keeps the loop from sleeping */
    uv_prepare_t *early_run; /* spares a reply the wait for a poll */
    uv_check_t *run;
    uv_timer_t *rest_end;
} pump;

/* Borrows `library` until it is closed. */
void pump_open(pump *p, struct MHD_Daemon *library, rest_chooser *rest, void *context);
void pump_close(pump *p);

/* Has libmicrohttpd run before the loop next sleeps. */
void pump_wake(pump *p);
bool pump_is_awake(const pump *p);
