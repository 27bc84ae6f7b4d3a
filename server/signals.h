/* SIGTERM and SIGINT. The first is noted, so that a command can end in order; the second ends the
 * process and its runners at once. */
#pragma once

#include <stdbool.h>

void signals_open(void);
void signals_close(void);
bool signals_want_stop(void);
