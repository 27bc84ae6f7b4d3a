/* A request's line and headers, once libmicrohttpd has split them: their limits, where the request
 * is going, and what they say of the body. */
#pragma once

#include <microhttpd.h>

#include "base/error.h"
#include "base/pairs.h"

/* The texts last as long as both this and the request. */
typedef struct head {
    const char *path;
    bytes host;         /* empty if there is none, or more than one */
    uint64_t length;    /* less than UINT64_MAX */
    bool is_chunked;    /* and so of no known length */
    bool takes_interim; /* a 1xx reply, which HTTP/1.0 does not know */
    bool expects_continue;
    bool needs_continue;    /* and libmicrohttpd has not understood that */
    const char *request_id; /* NULL unless the client sent a sane one */
    bytes traceparent;
    pair_list trimmed; /* values that end in blanks, each with a copy that does not */
} head;

typedef struct request_line {
    const char *target, *version; /* the first without its query */
    size_t url_size;              /* with it */
} request_line;

/* For a URL that libmicrohttpd has yet to split. It will find at least `*least` parameters. */
bool head_check_query(const char *url, size_t *least, error *err);

/* Returns 0, or the status with which to refuse the request and close the connection. Free `out`
 * either way. */
unsigned head_read(struct MHD_Connection *library, request_line line, head *out, error *err);
void head_free(head *h);

/* The first header of that name, or NULL. */
const char *head_find(const head *h, struct MHD_Connection *library, const char *name);
