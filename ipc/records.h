/* The fields of messages that are more than a number, a text or a tensor. */
#pragma once

#include "base/hardware.h"
#include "base/signature.h"
#include "ipc/message.h"

void pairs_put(buffer *b, const pair_list *p);
void pairs_get(message *m, pair_list *out);

void signature_put(buffer *b, const signature *s);
void signature_get(message *m, signature *out);

void hardware_put(buffer *b, const hardware *h);
void hardware_get(message *m, hardware *out);

void finding_put(buffer *b, const finding *f);
/* Points into the message. */
void finding_get(message *m, finding *out);
