/* SIGTERM and SIGINT. The first is noted, so that a command can end in order; the second ends the
 * process and its runners at once. Also SIGHUP, for a command that asks. */
#pragma once

#include <stdbool.h>

/* `kill_children` is called before that hasty exit. */
void signals_open(void (*kill_children)(void));
void signals_close(void);
bool signals_want_stop(void);

/* Has the loop call `handle` on each SIGHUP. NULL ends that, and SIGHUP is then ignored. */
void signals_on_hangup(void (*handle)(void *context), void *context);
