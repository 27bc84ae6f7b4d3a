#include "server/http/head.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/log.h"
#include "base/text.h"
#include "server/http/access_log.h"
#include "server/http/header_list.h"
#include "server/http/request_id.h"

#define NO_VALUE "true"

enum {
    LONGEST_URL = 8 * KIB,
    MOST_PARAMETERS = 512,
    MOST_HEADER_BYTES = 32 * KIB,
    MOST_HEADERS = 100,
};

typedef struct reader {
    request_head *head;
    size_t count, size, codings, hosts, traceparents;
    bool has_length;
    const char *fault;
} reader;

static bool is_token(bytes name) {
    for (const char *c = name.data; c < name.data + name.size; c++)
        if (!isalnum((unsigned char)*c) && !(*c && strchr("-_!#$%&'*+.^`|~", *c))) return false;
    return true;
}

/* libmicrohttpd 0.9.75 leaves the blanks after a value. */
static bytes without_last_blanks(bytes value) {
    while (value.size > 0 && isblank((unsigned char)value.data[value.size - 1]))
        value.size--;
    return value;
}

/* Returns the copy of the value. There is room for it, so earlier ones do not move. */
static bytes keep(request_head *h, const char *name, bytes value) {
    header_list_put(&h->texts, bytes_of(name), value);
    return (bytes){h->texts.data + h->texts.size - 1 - value.size, value.size};
}

static enum MHD_Result measure(void *context, enum MHD_ValueKind kind, const char *key,
                               size_t key_size, const char *text, size_t text_size) {
    (void)kind, (void)key;
    *(size_t *)context += key_size + (text ? text_size : strlen(NO_VALUE)) + 2;
    return MHD_YES;
}

static enum MHD_Result read_parameter(void *context, enum MHD_ValueKind kind, const char *key,
                                      size_t key_size, const char *text, size_t text_size) {
    (void)kind, (void)key_size, (void)text_size;
    keep(((reader *)context)->head, key, bytes_of(text ? text : NO_VALUE));
    return MHD_YES;
}

const char *head_find(const request_head *h, const char *name) {
    const char *found, *value;
    for (bytes rest = h->headers; header_list_take(&rest, &found, &value);)
        if (strcasecmp(found, name) == 0) return value;
    return NULL;
}

void head_log_failure(const request_head *h, const error *err) {
    if (!log_shows(LOG_DEBUG)) return;
    access_log_failure(&(access_record){.method = h->method,
                                        .path = h->path,
                                        .request_id = h->request_id,
                                        .traceparent = h->traceparent},
                       err);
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
    if (r->codings++ > 0 || !bytes_are_like(value, "chunked"))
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

    bytes name = {key, key_size}, value = keep(r->head, key, without_last_blanks(bytes_of(text)));
    bool had_blanks = value.size < text_size;
    if (bytes_are_like(name, "Content-Length")) {
        read_length(r, value);
    } else if (bytes_are_like(name, "Transfer-Encoding")) {
        read_coding(r, value, had_blanks);
    } else if (!is_token(name) || bytes_start_like(name, "Content-Length") ||
               bytes_start_like(name, "Transfer-Encoding")) {
        /* libmicrohttpd 0.9.75 keeps a blank before the colon, and adds a folded line to the name.
         * Either would hide from us a length that a proxy obeyed. */
        r->fault = "a header is folded or has a blank in its name; write 'Name: value' on one line";
    } else if (bytes_are_like(name, "Host")) {
        r->head->host = r->hosts++ == 0 ? value : (bytes){0};
    } else if (bytes_are_like(name, "Expect")) {
        r->head->expects_continue = true;
        r->head->needs_continue =
            had_blanks && r->head->takes_interim && bytes_are_like(value, "100-continue");
    } else if (bytes_are_like(name, "X-Request-Id")) {
        if (request_id_is_sane(value)) r->head->request_id = value.data;
    } else if (bytes_are_like(name, "traceparent")) {
        r->head->traceparent = r->traceparents++ == 0 ? value : (bytes){0};
    }
    return MHD_YES;
}

/* A whole URL, as a client sends to a proxy, overrides Host (RFC 9112, 3.2.2). */
static void read_target(reader *r, const char *target) {
    request_head *h = r->head;
    h->path = target;
    if (!bytes_start_like(bytes_of(target), "http://") &&
        !bytes_start_like(bytes_of(target), "https://"))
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

static bytes keep_all(struct MHD_Connection *library, enum MHD_ValueKind kind,
                      MHD_KeyValueIteratorN read, reader *r) {
    size_t start = r->head->texts.size;
    MHD_get_connection_values_n(library, kind, read, r);
    return bytes_after(buffer_view(&r->head->texts), start);
}

unsigned head_read(struct MHD_Connection *library, request_line line, request_head *out,
                   error *err) {
    bool is_old = strcmp(line.version, MHD_HTTP_VERSION_1_0) == 0;
    *out = (request_head){.takes_interim = !is_old};
    reader r = {.head = out};
    size_t size = strlen(line.method) + strlen(line.target) + 2;
    MHD_get_connection_values_n(library, MHD_GET_ARGUMENT_KIND, measure, &size);
    MHD_get_connection_values_n(library, MHD_HEADER_KIND, measure, &size);
    out->method = buffer_reserve(&out->texts, size);
    const char *target = keep(out, line.method, bytes_of(line.target)).data;
    out->query = keep_all(library, MHD_GET_ARGUMENT_KIND, read_parameter, &r);
    out->headers = keep_all(library, MHD_HEADER_KIND, read_header, &r);
    read_target(&r, target);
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

void head_free(request_head *h) {
    buffer_free(&h->texts);
}
