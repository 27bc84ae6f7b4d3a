/* A buffer whose room is charged to a request before it is allocated. For the thread that is doing
 * the request's work. */
#pragma once

#include "server/inference/request.h"

typedef struct charged_buffer {
    request *request;
    buffer data; /* write no more than has been reserved */
    size_t charged;
} charged_buffer;

bool charged_reserve(charged_buffer *b, size_t more, error *err);
bool charged_append(charged_buffer *b, const void *data, size_t size, error *err);
/* Ends the charge, and hands over the data. */
buffer charged_take(charged_buffer *b);
void charged_free(charged_buffer *b);
