/* Waking a sleeping thread takes longer than a small model's whole run. So while runs follow each
 * other closely, their worker stays awake for a moment after each. */
#pragma once

#include "base/message.h"

typedef struct vigil {
    bool allowed;       /* not on a lone core, which the front needs */
    uint64_t last_came; /* when the last request did */
    uint64_t last_gap;  /* since the one before it */
} vigil;

/* As message_receive(). */
bool vigil_receive(vigil *v, int socket, buffer *storage, message *out);
