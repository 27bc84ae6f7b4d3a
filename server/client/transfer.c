#include "server/client/transfer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "server/client/libcurl.h"
#include "server/client/url_parts.h"
#include "server/event/interrupt.h"

/* Seconds. Until some server has answered, silence most likely means that there is no network. */
enum { FIRST_CONNECT_LIMIT = 6, CONNECT_LIMIT = 20, STALL_LIMIT = 30 };

struct http_client {
    const libcurl *curl;
    CURL *handle;
    bool was_answered;
    char detail[CURL_ERROR_SIZE];
};

typedef struct delivery {
    sink *body;
    answer *answer;
    bool body_began;
    bool gave_up; /* a callback has set `err` */
    error *err;
} delivery;

http_client *http_client_open(error *err) {
    const libcurl *curl = libcurl_load(err);
    if (!curl) return NULL;
    CURL *handle = curl->easy_init();
    if (!handle) {
        error_format(err, ERR_INTERNAL, "libcurl cannot start");
        return NULL;
    }
    http_client *c = xmalloc(sizeof *c);
    *c = (http_client){.curl = curl, .handle = handle};
    return c;
}

void http_client_close(http_client *c) {
    if (c) c->curl->easy_cleanup(c->handle);
    free(c);
}

/* The rest of `line` if it starts with `prefix`, else NULL. */
static const char *after(const char *line, const char *prefix) {
    size_t size = strlen(prefix);
    return strncasecmp(line, prefix, size) == 0 ? line + size + strspn(line + size, " \t") : NULL;
}

static void read_word(const char *value, char *out, size_t room) {
    if (!value) return;
    if (after(value, "W/")) value += 2;
    value += *value == '"';
    snprintf(out, room, "%.*s", (int)strcspn(value, "\" \r\n"), value);
}

static void read_number(const char *value, uint64_t *out) {
    if (value) *out = strtoull(value + strspn(value, "bytes "), NULL, 10);
}

static size_t on_header(char *data, size_t one, size_t size, void *context) {
    answer *a = ((delivery *)context)->answer;
    char *line = xstrndup(data, one * size);
    if (after(line, "HTTP/")) *a = (answer){.status = strtol(line + strcspn(line, " "), NULL, 10)};
    read_word(after(line, "X-Error-Code:"), a->error_code, sizeof a->error_code);
    read_word(after(line, "ETag:"), a->etag, sizeof a->etag);
    read_word(after(line, "X-Linked-ETag:"), a->linked_etag, sizeof a->linked_etag);
    read_number(after(line, "Content-Length:"), &a->length);
    read_number(after(line, "X-Linked-Size:"), &a->linked_size);
    read_number(after(line, "Content-Range:"), &a->range_start);
    read_number(after(line, "Retry-After:"), &a->retry_after);
    /* The hub's way: RateLimit: "api";r=0;t=SECONDS, until the quota is renewed. */
    const char *reset = after(line, "RateLimit:") ? strstr(line, ";t=") : NULL;
    if (reset && a->status == 429 && a->retry_after == 0) read_number(reset + 3, &a->retry_after);
    free(line);
    return size;
}

static bool store(delivery *d, bytes data) {
    sink *body = d->body;
    if (!d->body_began && (d->answer->status == 200 || d->answer->range_start != body->held)) {
        body->held = 0;
        if (d->answer->status == 206 && d->answer->range_start > 0) {
            d->answer->may_pass = true;
            return error_set(d->err, ERR_UNAVAILABLE, "the server resumed at the wrong place");
        }
    }
    d->body_began = true;
    if (!body->store(body->context, body->held, data, d->err)) return false;
    body->held += data.size;
    return true;
}

static size_t on_body(char *data, size_t one, size_t size, void *context) {
    delivery *d = context;
    if (d->answer->status == 200 || d->answer->status == 206)
        d->gave_up = !store(d, (bytes){data, one * size});
    return d->gave_up ? 0 : size;
}

static int on_tick(void *context, curl_off_t due, curl_off_t got, curl_off_t to_send,
                   curl_off_t sent) {
    (void)due, (void)got, (void)to_send, (void)sent;
    delivery *d = context;
    d->gave_up = d->gave_up || !wait_unless_stopped(0, d->err);
    return d->gave_up;
}

static void prepare(http_client *c, const char *url, const char *token, delivery *d) {
#define SET(option, value) c->curl->easy_setopt(c->handle, CURLOPT_##option, value)
    c->curl->easy_reset(c->handle);
    SET(URL, url);
    SET(USERAGENT, "inferd/" INFERD_VERSION);
    SET(NOBODY, (long)!d->body);
    if (d->body && d->body->held > 0) {
        char range[24];
        snprintf(range, sizeof range, "%" PRIu64 "-", d->body->held);
        SET(RANGE, range);
    }
    if (token) {
        SET(HTTPAUTH, CURLAUTH_BEARER);
        SET(XOAUTH2_BEARER, token);
    }
    if (libcurl_ca_file()) SET(CAINFO, libcurl_ca_file());

    SET(NOSIGNAL, 1L);
    SET(CONNECTTIMEOUT, (long)(c->was_answered ? CONNECT_LIMIT : FIRST_CONNECT_LIMIT));
    SET(LOW_SPEED_LIMIT, 1L);
    SET(LOW_SPEED_TIME, (long)STALL_LIMIT);
#if LIBCURL_VERSION_NUM >= 0x075700
    /* Or giving up would still wait for a name server that does not answer. */
    SET(QUICK_EXIT, 1L);
#endif

    SET(ERRORBUFFER, c->detail);
    SET(SUPPRESS_CONNECT_HEADERS, 1L);
    SET(HEADERFUNCTION, on_header);
    SET(HEADERDATA, d);
    SET(WRITEFUNCTION, on_body);
    SET(WRITEDATA, d);
    SET(NOPROGRESS, 0L);
    SET(XFERINFOFUNCTION, on_tick);
    SET(XFERINFODATA, d);
#undef SET
}

static bool explain(const http_client *c, const char *url, CURLcode code, answer *a, error *err) {
    const char *detail = *c->detail ? c->detail : c->curl->easy_strerror(code);
    bytes host = url_host(url);
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return error_set(err, ERR_UNAVAILABLE,
                         "cannot trust %.*s (%s); install ca-certificates, or name your "
                         "network's certificates in CURL_CA_BUNDLE",
                         BYTES_ARG(host), detail);

    long sent = 0, proxy_status = 0;
    c->curl->easy_getinfo(c->handle, CURLINFO_REQUEST_SIZE, &sent);
    c->curl->easy_getinfo(c->handle, CURLINFO_HTTP_CONNECTCODE, &proxy_status);
    bool reached =
        a->status > 0 || (sent > 0 && proxy_status < 300 && code != CURLE_OPERATION_TIMEDOUT);
    a->may_pass = reached || c->was_answered;
    if (reached)
        return error_set(err, ERR_UNAVAILABLE, "the connection to %.*s broke (%s)", BYTES_ARG(host),
                         detail);
    return error_set(err, ERR_UNAVAILABLE,
                     "cannot reach %.*s (%s); check the network, and https_proxy if it has a proxy",
                     BYTES_ARG(host), detail);
}

bool transfer(http_client *c, const char *url, const char *token, sink *body, answer *out,
              error *err) {
    delivery d = {.body = body, .answer = out, .err = err};
    *out = (answer){0};
    prepare(c, url, token, &d);
    CURLcode code = c->curl->easy_perform(c->handle);
    c->was_answered |= out->status > 0;
    if (d.gave_up) return false;
    if (code != CURLE_OK) return explain(c, url, code, out, err);
    c->curl->easy_getinfo(c->handle, CURLINFO_REDIRECT_URL, &out->location);
    return true;
}
