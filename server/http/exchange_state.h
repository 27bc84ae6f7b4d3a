/* The inside of an exchange, which exchange.c moves along and connection_timeouts.c watches. */
#pragma once

#include "server/http/head.h"
#include "server/http/private.h"

typedef enum stage {
    STAGE_HEADERS,
    STAGE_BODY,
    STAGE_WORKING,
    STAGE_HOVERING,
    STAGE_SUSPENDED,
    STAGE_SENDING,
    STAGE_LINGERING, /* answered behind the library's back; the rest of the body is thrown away */
    STAGE_GONE,
} stage;

struct exchange {
    httpd *httpd;
    list link;
    connection *connection;
    const char *method, *path;
    head head;
    char made_id[MADE_ID_SIZE + 1];
    uint64_t began, deadline, arrived, hover_until;
    stage stage;

    /* For timeouts: the stage that it last saw, when it looks again, and the bytes moved so far. */
    stage seen;
    uint64_t look_at, moved;

    const exchange_events *events; /* NULL once the owner has replied */
    void *owner;
    reply reply;
    unsigned status;
    uint64_t reply_size;
};

extern const error client_left;

/* waiting.c: the time between a whole request and its reply. */
void exchange_wait(exchange *x);
void exchange_end_wait(exchange *x);

/* Makes the owner reply, if it has not. */
void exchange_abort(exchange *x, const error *why);
