/* Waking a sleeping thread takes longer than a small model's whole run. So while runs follow each
 * other closely, their worker stays awake for a moment after each. */
#pragma once

#include "ipc/message.h"

typedef struct spin_wait {
    bool allowed;       /* not on a lone core, which the front needs */
    uint64_t last_came; /* when the last request did */
    uint64_t last_gap;  /* since the one before it */
} spin_wait;

/* As message_receive(). */
bool spin_wait_receive(spin_wait *w, int socket, buffer *storage, message *out);
