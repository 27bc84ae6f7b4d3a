/* The front's end of a socket to a runner. It never blocks. */
#pragma once

#include "ipc/message.h"

typedef struct channel channel;

/* `m` is valid during the call, or NULL once the socket has closed or garbled. The handler may
 * close the channel. */
typedef void channel_handler(void *owner, message *m);

/* The caller hands `*peer` to the runner, and closes it. */
channel *channel_open(channel_handler *handler, void *owner, int *peer, error *err);
/* Accepts NULL. */
void channel_close(channel *c);

/* Sends a message, and with it a copy of `fd` unless that is -1. False if the runner is gone or has
 * stopped reading. */
bool channel_send(channel *c, buffer *b, int fd);

/* Handles what has already arrived. */
void channel_drain(channel *c);
