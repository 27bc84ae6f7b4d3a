/* The listening socket. */
#pragma once

#include "base/error.h"

/* "http://127.0.0.1:8000" or "http://[::1]:8000". */
typedef struct origin {
    char text[300];
} origin;
origin origin_of(const char *host, unsigned port);

/* Returns a socket that does not block, or -1. */
int listener_open(const char *host, unsigned port, error *err);
unsigned listener_port(int socket);
