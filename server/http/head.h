/* A request's line and headers, once libmicrohttpd has split them: their limits, where the request
 * is going, and what they say of the body. */
#pragma once

#include <microhttpd.h>

#include "base/buffer.h"

/* It has its own copy of the texts, which any thread may read, even after the client has left. */
typedef struct request_head {
    const char *method, *path;
    bytes headers, query; /* as in header_list.h; the latter is still percent-encoded */
    bytes host;           /* empty if there is none, or more than one */
    uint64_t length;      /* less than UINT64_MAX */
    bool is_chunked;      /* and so of no known length */
    bool takes_interim;   /* a 1xx reply, which HTTP/1.0 does not know */
    bool expects_continue;
    bool needs_continue;    /* and libmicrohttpd has not understood that */
    const char *request_id; /* NULL unless the client sent a sane one */
    bytes traceparent;
    buffer texts;
} request_head;

typedef struct request_line {
    const char *method, *target, *version; /* the target without its query */
    size_t url_size;                       /* with it */
} request_line;

/* For a URL that libmicrohttpd has yet to split. It will find at least `*least` parameters. */
bool head_check_query(const char *url, size_t *least, error *err);

/* Returns 0, or the status with which to refuse the request and close the connection. Free `out`
 * either way. */
unsigned head_read(struct MHD_Connection *library, request_line line, request_head *out,
                   error *err);
void head_free(request_head *h);

/* The first header of that name, or NULL. */
const char *head_find(const request_head *h, const char *name);
/* At the debug level, with the request's id and trace. */
void head_log_failure(const request_head *h, const error *err);
