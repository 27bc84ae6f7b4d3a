#include "server/http/head.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "server/http/trace.h"

enum {
    LONGEST_URL = 8 * KIB,
    MOST_PARAMETERS = 512,
    MOST_HEADER_BYTES = 32 * KIB,
    MOST_HEADERS = 100,
};

typedef struct reader {
    head *head;
    size_t count, size, codings, hosts, traceparents;
    bool has_length;
    const char *fault;
} reader;

static bool starts_with(bytes text, const char *name) {
    return text.size >= strlen(name) && strncasecmp(text.data, name, strlen(name)) == 0;
}

static bool is_named(bytes text, const char *name) {
    return text.size == strlen(name) && starts_with(text, name);
}

static bool is_token(bytes name) {
    for (const char *c = name.data; c < name.data + name.size; c++)
        if (!isalnum((unsigned char)*c) && !(*c && strchr("-_!#$%&'*+.^`|~", *c))) return false;
    return true;
}

static bytes without_last_blanks(bytes value) {
    while (value.size > 0 && isblank((unsigned char)value.data[value.size - 1]))
        value.size--;
    return value;
}

/* libmicrohttpd 0.9.75 leaves the blanks after a value, and they are not ours to overwrite. */
static bytes trim(reader *r, bytes raw) {
    bytes value = without_last_blanks(raw);
    if (value.size == raw.size) return raw;
    pair_list *trimmed = &r->head->trimmed;
    if (!pairs_find(trimmed, raw)) pairs_set(trimmed, raw, value);
    return bytes_of(pairs_find(trimmed, raw));
}

const char *head_find(const head *h, struct MHD_Connection *library, const char *name) {
    const char *raw = MHD_lookup_connection_value(library, MHD_HEADER_KIND, name);
    const char *trimmed = raw && h->trimmed.count ? pairs_find(&h->trimmed, bytes_of(raw)) : NULL;
    return trimmed ? trimmed : raw;
}

static void read_length(reader *r, bytes value) {
    uint64_t length = MIN(strtoull(value.data, NULL, 10), UINT64_MAX - 1);
    if (value.size == 0 || strspn(value.data, "0123456789") != value.size)
        r->fault = "Content-Length must be a number of bytes";
    else if (r->has_length && length != r->head->length)
        r->fault = "the request has Content-Length headers that differ; send one";
    r->has_length = true;
    r->head->length = length;
}

static void read_coding(reader *r, bytes value, bool had_blanks) {
    if (r->codings++ > 0 || !is_named(value, "chunked"))
        r->fault = "the only Transfer-Encoding that is supported is one 'chunked'";
    else if (had_blanks) /* libmicrohttpd would take all that follows for the body */
        r->fault = "Transfer-Encoding has a blank after 'chunked'; leave it out";
}

static enum MHD_Result read_header(void *context, enum MHD_ValueKind kind, const char *key,
                                   size_t key_size, const char *text, size_t text_size) {
    (void)kind;
    reader *r = context;
    r->size += key_size + text_size + strlen(": \r\n");
    if (++r->count > MOST_HEADERS || r->size > MOST_HEADER_BYTES) return MHD_NO;

    bytes name = {key, key_size}, value = trim(r, bytes_of(text));
    bool had_blanks = value.size < text_size;
    if (is_named(name, "Content-Length")) {
        read_length(r, value);
    } else if (is_named(name, "Transfer-Encoding")) {
        read_coding(r, value, had_blanks);
    } else if (!is_token(name) || starts_with(name, "Content-Length") ||
               starts_with(name, "Transfer-Encoding")) {
        /* libmicrohttpd 0.9.75 keeps a blank before the colon, and adds a folded line to the name.
         * Either would hide from us a length that a proxy obeyed. */
        r->fault = "a header is folded or has a blank in its name; write 'Name: value' on one line";
    } else if (is_named(name, "Host")) {
        r->head->host = r->hosts++ == 0 ? value : (bytes){0};
    } else if (is_named(name, "Expect")) {
        r->head->expects_continue = true;
        r->head->needs_continue =
            had_blanks && r->head->takes_interim && is_named(value, "100-continue");
    } else if (is_named(name, "X-Request-Id")) {
        if (request_id_is_sane(value)) r->head->request_id = value.data;
    } else if (is_named(name, "traceparent")) {
        r->head->traceparent = r->traceparents++ == 0 ? value : (bytes){0};
    }
    return MHD_YES;
}

/* A whole URL, as a client sends to a proxy, overrides Host (RFC 9112, 3.2.2). */
static void read_target(reader *r, const char *target) {
    head *h = r->head;
    h->path = target;
    if (!starts_with(bytes_of(target), "http://") && !starts_with(bytes_of(target), "https://"))
        return;
    const char *start = strchr(target, ':') + strlen("://");
    bytes host = {start, strcspn(start, "/")};
    h->path = start[host.size] ? start + host.size : "/";
    if (r->hosts <= 1) h->host = host;
    if (host.size == 0 || memchr(host.data, '@', host.size))
        r->fault = "a whole URL must have a host, and no user or password";
}

bool head_check_query(const char *url, size_t *least, error *err) {
    *least = 0;
    for (const char *c = strchr(url, '?'); c && (c = strchr(c + 1, '&'));)
        ++*least;
    return *least < MOST_PARAMETERS ||
           error_set(err, ERR_TOO_LARGE, "the URL is over the limit of %d parameters",
                     MOST_PARAMETERS);
}

static unsigned check_sizes(const reader *r, size_t url_size, error *err) {
    if (url_size > LONGEST_URL) {
        error_format(err, ERR_TOO_LARGE, "the URL is over the limit of %d bytes", LONGEST_URL);
        return MHD_HTTP_URI_TOO_LONG;
    }
    if (r->size > MOST_HEADER_BYTES)
        error_format(err, ERR_TOO_LARGE, "the headers are over the limit of %d bytes",
                     MOST_HEADER_BYTES);
    else if (r->count > MOST_HEADERS)
        error_format(err, ERR_TOO_LARGE, "the request is over the limit of %d headers",
                     MOST_HEADERS);
    else
        return 0;
    return MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE;
}

unsigned head_read(struct MHD_Connection *library, request_line line, head *out, error *err) {
    bool is_old = strcmp(line.version, MHD_HTTP_VERSION_1_0) == 0;
    *out = (head){.takes_interim = !is_old};
    reader r = {.head = out};
    MHD_get_connection_values_n(library, MHD_HEADER_KIND, read_header, &r);
    read_target(&r, line.target);
    if (r.codings > 0) {
        out->is_chunked = true;
        if (r.has_length)
            r.fault = "the request has both Content-Length and Transfer-Encoding; send one";
        else if (is_old)
            r.fault = "HTTP/1.0 has no Transfer-Encoding; send Content-Length";
    }
    if (!r.fault) return check_sizes(&r, line.url_size, err);
    error_format(err, ERR_INVALID, "%s", r.fault);
    return MHD_HTTP_BAD_REQUEST;
}

void head_free(head *h) {
    pairs_free(&h->trimmed);
}
