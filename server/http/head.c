#include "server/http/head.h"

#include <stdlib.h>
#include <strings.h>

#include "server/http/exchange.h"
#include "server/http/trace.h"

enum { LONGEST_URL = 8 * KIB, MOST_HEADER_BYTES = 32 * KIB, MOST_HEADERS = 100 };

typedef struct reader {
    head *head;
    size_t count, size, codings, traceparents;
    bool has_length;
    const char *fault;
} reader;

static bool is_named(bytes text, const char *name) {
    return text.size == strlen(name) && strncasecmp(text.data, name, text.size) == 0;
}

static void read_length(reader *r, bytes value) {
    uint64_t length = MIN(strtoull(value.data, NULL, 10), UNKNOWN_LENGTH - 1);
    if (value.size == 0 || strspn(value.data, "0123456789") != value.size)
        r->fault = "Content-Length must be a number of bytes";
    else if (r->has_length && length != r->head->length)
        r->fault = "the request has Content-Length headers that differ; send one";
    r->has_length = true;
    r->head->length = length;
}

static enum MHD_Result read_header(void *context, enum MHD_ValueKind kind, const char *key,
                                   size_t key_size, const char *text, size_t text_size) {
    (void)kind;
    reader *r = context;
    bytes name = {key, key_size}, value = {text, text_size};
    r->count++;
    r->size += name.size + value.size + strlen(": \r\n");

    /* Version 0.9.75 keeps a blank before the colon, and adds a folded line to a copy of the name,
     * which then lies after the value. Either would hide from us a length that a proxy obeyed. */
    if (strpbrk(key, " \t\r") || (value.size > 0 && key > text)) {
        r->fault = "a header is folded or has a blank in its name; write 'Name: value' on one line";
    } else if (is_named(name, "Content-Length")) {
        read_length(r, value);
    } else if (is_named(name, "Transfer-Encoding")) {
        if (r->codings++ > 0 || !is_named(value, "chunked"))
            r->fault = "the only Transfer-Encoding that is supported is one 'chunked'";
    } else if (is_named(name, "Expect")) {
        r->head->expects_continue = true;
    } else if (is_named(name, "X-Request-Id")) {
        if (request_id_is_sane(value)) r->head->request_id = text;
    } else if (is_named(name, "traceparent")) {
        r->head->traceparent = r->traceparents++ == 0 ? value : (bytes){0};
    }
    return MHD_YES;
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

unsigned head_read(const connection *c, const char *version, head *out, error *err) {
    *out = (head){0};
    reader r = {.head = out};
    MHD_get_connection_values_n(c->library, MHD_HEADER_KIND, read_header, &r);
    if (r.codings > 0) {
        out->length = UNKNOWN_LENGTH;
        if (r.has_length)
            r.fault = "the request has both Content-Length and Transfer-Encoding; send one";
        else if (strcmp(version, MHD_HTTP_VERSION_1_0) == 0)
            r.fault = "HTTP/1.0 has no Transfer-Encoding; send Content-Length";
    }
    if (!r.fault) return check_sizes(&r, c->url_size, err);
    error_format(err, ERR_INVALID, "%s", r.fault);
    return MHD_HTTP_BAD_REQUEST;
}
