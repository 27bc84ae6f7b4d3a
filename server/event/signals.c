#include "server/event/signals.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "server/event/loop.h"

static const int numbers[] = {SIGTERM, SIGINT};
static uv_signal_t *watchers[COUNT_OF(numbers)];
static bool signalled;
static void (*before_exit)(void);

static uv_signal_t *hangups;
static void (*handle_hangup)(void *context);

static void on_signal(uv_signal_t *watcher, int number) {
    (void)watcher;
    if (signalled) {
        log_warning("SIG%s again: exiting at once", sigabbrev_np(number));
        before_exit();
        log_flush();
        _exit(EXIT_FAILURE);
    }
    signalled = true;
    log_info("SIG%s: stopping; a second signal exits at once", sigabbrev_np(number));
}

void signals_open(void (*kill_children)(void)) {
    before_exit = kill_children;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uv_signal_init(uv_default_loop(), watchers[i] = loop_new_handle(UV_SIGNAL, NULL));
        uv_signal_start(watchers[i], on_signal, numbers[i]);
    }
}

void signals_close(void) {
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        loop_free_handle(watchers[i]);
}

bool signals_want_stop(void) {
    return signalled;
}

static void on_hangup(uv_signal_t *watcher, int number) {
    (void)number;
    handle_hangup(watcher->data);
}

void signals_on_hangup(void (*handle)(void *context), void *context) {
    loop_free_handle(hangups);
    hangups = NULL;
    signal(SIGHUP, SIG_IGN);
    if (!handle) return;
    handle_hangup = handle;
    uv_signal_init(uv_default_loop(), hangups = loop_new_handle(UV_SIGNAL, context));
    uv_signal_start(hangups, on_hangup, SIGHUP);
}
