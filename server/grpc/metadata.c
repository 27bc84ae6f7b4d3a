#include "server/grpc/metadata.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"

#define CONTENT_TYPE "application/grpc"

/* It cannot overflow when it is added to the time. */
#define LONGEST_TIMEOUT (UINT64_MAX / 4)

#define NAME(text) {text, sizeof(text) - 1}

static const bytes names[META_KEY_COUNT] = {
    [META_METHOD] = NAME(":method"),
    [META_PATH] = NAME(":path"),
    [META_AUTHORITY] = NAME(":authority"),
    [META_HOST] = NAME("host"),
    [META_CONTENT_TYPE] = NAME("content-type"),
    [META_TIMEOUT] = NAME("grpc-timeout"),
    [META_ENCODING] = NAME("grpc-encoding"),
    [META_AUTHORIZATION] = NAME("authorization"),
    [META_USER_AGENT] = NAME("user-agent"),
    [META_REQUEST_ID] = NAME("x-request-id"),
    [META_TRACEPARENT] = NAME("traceparent"),
    [META_TRACESTATE] = NAME("tracestate"),
    [META_ERRORS_END_STREAM] = NAME("triton_grpc_error"),
};

void metadata_add(metadata *m, bytes name, bytes value) {
    m->size += header_size(name, value);
    metadata_key key = 0;
    while (key < META_KEY_COUNT && !bytes_equal(name, names[key]))
        key++;
    if (key == META_KEY_COUNT || m->size > MOST_METADATA_BYTES) return;
    if (m->places[key]) {
        if (key == META_TRACEPARENT) m->texts.data[m->places[key] - 1] = '\0';
        return;
    }
    m->places[key] = (uint32_t)m->texts.size + 1;
    buffer_append(&m->texts, value.data, value.size);
    buffer_putc(&m->texts, '\0');
}

void metadata_free(metadata *m) {
    buffer_free(&m->texts);
}

const char *metadata_text(const metadata *m, metadata_key key) {
    return m->places[key] ? m->texts.data + m->places[key] - 1 : NULL;
}

bytes metadata_bytes(const metadata *m, metadata_key key) {
    return bytes_of(m->places[key] ? metadata_text(m, key) : "");
}

static bool read_timeout(const char *text, uint64_t *out, error *err) {
    static const char letters[] = "HMSmun";
    static const uint64_t units[] = {3600 * SECOND, 60 * SECOND, SECOND,
                                     MILLISECOND,   MICROSECOND, 1};
    if (!text) return true;
    size_t digits = strspn(text, "0123456789");
    const char *letter = strlen(text) == digits + 1 ? strchr(letters, text[digits]) : NULL;
    if (!letter || digits == 0 || digits > 8)
        return error_set(err, ERR_INVALID,
                         "grpc-timeout must be up to 8 digits and one of H, M, S, m, u and n, not "
                         "'%.40s'",
                         text);
    uint64_t count = strtoull(text, NULL, 10), unit = units[letter - letters];
    *out = MIN(count, LONGEST_TIMEOUT / unit) * unit;
    return true;
}

static bool read_encoding(const char *text, body_encoding *out, error *err) {
    return encoding_find(text, out, err) ||
           error_set(err, ERR_UNSUPPORTED,
                     "grpc-encoding '%.40s' is not supported; use gzip or deflate", text);
}

/* Not gRPC-Web, nor "+json", whose messages would be misread. */
static bool holds_protobuf(const char *type) {
    bytes bare = {type, strcspn(type, "; ")};
    return bytes_are(bare, CONTENT_TYPE) || bytes_are(bare, CONTENT_TYPE "+proto");
}

static const grpc_method *find_method(const grpc_method *methods, const char *path) {
    for (const grpc_method *m = methods; m->path; m++)
        if (strcmp(m->path, path) == 0) return m;
    return NULL;
}

unsigned metadata_finish(metadata *m, const grpc_method *methods, error *err) {
    m->timeout = UINT64_MAX;
    if (m->size > MOST_METADATA_BYTES) {
        error_format(err, ERR_TOO_LARGE, "the metadata is over the limit of %d bytes",
                     MOST_METADATA_BYTES);
        return 200;
    }
    if (!holds_protobuf(metadata_bytes(m, META_CONTENT_TYPE).data)) {
        error_format(err, ERR_UNSUPPORTED,
                     "this port takes only the content-type " CONTENT_TYPE "; REST is on --port");
        return 415;
    }
    if (!bytes_are(metadata_bytes(m, META_METHOD), "POST")) {
        error_format(err, ERR_WRONG_METHOD, "a gRPC call is a POST");
        return 405;
    }
    m->method = find_method(methods, metadata_bytes(m, META_PATH).data);
    return read_timeout(metadata_text(m, META_TIMEOUT), &m->timeout, err) &&
                   read_encoding(metadata_text(m, META_ENCODING), &m->encoding, err)
               ? 0
               : 200;
}

void metadata_put_message(buffer *out, const char *text) {
    buffer mended = {0};
    utf8_put_mended(&mended, bytes_of(text));
    for (size_t i = 0; i < mended.size; i++) {
        unsigned char c = (unsigned char)mended.data[i];
        /* HTTP/2 forbids a value to begin or end with a blank. */
        bool is_outer_blank = c == ' ' && (i == 0 || i == mended.size - 1);
        if (c < ' ' || c > '~' || c == '%' || is_outer_blank)
            buffer_printf(out, "%%%02X", c);
        else
            buffer_putc(out, (char)c);
    }
    buffer_free(&mended);
}
