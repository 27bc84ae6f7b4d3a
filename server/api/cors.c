#include "server/api/cors.h"

#include "base/text.h"

/* The entry of the list that lets `origin` in; so a request's own text is never sent back. */
static bytes find_entry(const char *list, const char *origin) {
    for (bytes entry; take_word(&list, ", ", &entry);) {
        entry.size -= entry.data[entry.size - 1] == '/';
        if (bytes_are(entry, "*") || (origin && bytes_are_like(entry, origin))) return entry;
    }
    return (bytes){0};
}

bool cors_allows(const char *allowed, const char *origin) {
    return find_entry(allowed, origin).size > 0;
}

bool cors_is_preflight(const char *allowed, const exchange *x) {
    return allowed && strcmp(exchange_method(x), "OPTIONS") == 0;
}

void cors_add_headers(const char *allowed, const exchange *x, reply *r) {
    if (!allowed) return;
    bytes entry = find_entry(allowed, exchange_header(x, "Origin"));
    reply_put_header(r, "Vary", bytes_of("Origin"));
    if (entry.size == 0) return;
    reply_put_header(r, "Access-Control-Allow-Origin", entry);
    reply_put_header(r, "Timing-Allow-Origin", entry);
    reply_put_header(r, "Access-Control-Expose-Headers",
                     bytes_of("X-cropbox, X-Depth-Range, X-Ignored, X-Truncated, "
                              "Inference-Header-Content-Length, Retry-After, X-Request-Id, "
                              "Server-Timing, WWW-Authenticate"));
    if (!cors_is_preflight(allowed, x)) return;
    reply_put_header(r, "Access-Control-Allow-Methods", bytes_of("GET, HEAD, POST"));
    /* The star does not cover Authorization. */
    reply_put_header(r, "Access-Control-Allow-Headers",
                     bytes_of("Authorization, Content-Type, Content-Encoding, "
                              "Inference-Header-Content-Length, X-Request-Id, traceparent, *"));
    reply_put_number(r, "Access-Control-Max-Age", 86400);
}
