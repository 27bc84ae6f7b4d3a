/* Takes the place of inferd-runner, without starting a process: the front gets its real sockets and
 * arena, and the caller works their far ends. There is one at a time. */
#pragma once

#include "base/buffer.h"

typedef enum puppet_socket { PUPPET_CONTROL, PUPPET_WORKER, PUPPET_SOCKETS } puppet_socket;

/* Has the front hear it. It is lost if the front has not opened that socket. */
void puppet_say(puppet_socket on, bytes data);
/* Writes at the start of its arena of outputs. */
void puppet_store(bytes data);
bool puppet_is_killed(void);
/* Has the front hear that the process has ended. */
void puppet_exit(void);
