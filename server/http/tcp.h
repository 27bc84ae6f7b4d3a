/* What the kernel knows of a client. Each is a system call. */
#pragma once

#include "base/util.h"

/* How many bytes it has acknowledged. False if the kernel does not say, as gVisor does not. */
bool tcp_delivered(int socket, uint64_t *out);
/* Whether a few bytes can be sent whole. */
bool tcp_has_room(int socket);
/* Whether bytes wait to be read. */
bool tcp_has_input(int socket);
