/* Gives up, for good, all that decoding does not need. */
#pragma once

#include "base/error.h"

/* Caps this process's address space and processor time, and ties its life to the thread that
 * started it. Where the kernel has seccomp, it can then compute, start threads and write to what is
 * open, but not open a file or a socket, start a program or signal another process. */
bool confine(uint64_t memory, uint64_t seconds, error *err);
