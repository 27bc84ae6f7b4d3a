/* What the kernel knows of a client. Each is a system call. */
#pragma once

#include "base/util.h"

/* How many bytes it has acknowledged. */
uint64_t tcp_delivered(int socket);
bool tcp_has_left(int socket);
