/* The header X-Ignored, which names what a request sent to no effect. For any thread. */
#pragma once

#include "server/http/reply.h"

/* Zeroed, it is empty. */
typedef struct ignored_list {
    buffer text;
    size_t left_out; /* for want of room */
} ignored_list;

/* `name` may be any bytes. */
void ignored_add(ignored_list *l, bytes name);
/* The names, percent-encoded, as "a, b%20c, +7 more". Nothing if there are none. */
void ignored_put_header(ignored_list *l, reply *r);
void ignored_free(ignored_list *l);
