/* The listening socket, and the way to it. */
#pragma once

#include "base/error.h"

/* "http://127.0.0.1:8000" or "https://[::1]:8000". */
typedef struct origin {
    char text[300];
} origin;
origin origin_of(bool tls, const char *host, unsigned port);

/* Returns a socket that does not block, or -1. An error names `flag` as what sets the port. */
int listener_open(const char *host, unsigned port, const char *flag, error *err);
unsigned listener_port(int socket);
bool listener_is_loopback(int socket);
