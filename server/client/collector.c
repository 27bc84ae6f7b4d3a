#include "server/client/collector.h"

#include <stdlib.h>

#include "base/clock.h"
#include "server/client/libcurl.h"
#include "server/client/otlp.h"

#define LONGEST_ANSWER (16 * KIB)
#define SET(option, value) c->curl->easy_setopt(c->handle, CURLOPT_##option, value)

struct collector {
    const libcurl *curl;
    CURL *handle;
    struct curl_slist *headers;
    buffer answer;
};

static size_t on_body(char *data, size_t one, size_t size, void *context) {
    buffer *answer = context;
    buffer_append(answer, data, MIN(one * size, LONGEST_ANSWER - answer->size));
    return size;
}

/* libcurl's own would be inherited by each runner that starts while it is open. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *to) {
    (void)context, (void)purpose;
    return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

static void add_header(collector *c, const char *name, const char *value) {
    char *line = xasprintf("%s: %s", name, value);
    c->headers = c->curl->slist_append(c->headers, line);
    free(line);
}

collector *collector_open(const trace_settings *s, error *err) {
    const libcurl *curl = libcurl_load(err);
    if (!curl) return NULL;
    CURL *handle = curl->easy_init();
    if (!handle) {
        error_format(err, ERR_INTERNAL, "libcurl cannot start");
        return NULL;
    }
    collector *c = xmalloc(sizeof *c);
    *c = (collector){.curl = curl, .handle = handle};
    add_header(c, "Content-Type", "application/x-protobuf");
    add_header(c, "Expect", ""); /* or a large batch may first wait a second for 100 Continue */
    for (size_t i = 0; i < s->headers.count; i++)
        add_header(c, s->headers.keys[i], s->headers.values[i]);

    SET(URL, s->url);
    SET(USERAGENT, "inferd/" INFERD_VERSION);
    SET(HTTPHEADER, c->headers);
    SET(NOSIGNAL, 1L);
    SET(OPENSOCKETFUNCTION, open_socket);
    SET(WRITEFUNCTION, on_body);
    SET(WRITEDATA, &c->answer);
    const char *trusted = s->trusted_certificates ? s->trusted_certificates : libcurl_ca_file();
    if (trusted) SET(CAINFO, trusted);
    SET(SSLCERT, s->client_certificate);
    SET(SSLKEY, s->client_key);
    return c;
}

void collector_close(collector *c) {
    if (!c) return;
    c->curl->easy_cleanup(c->handle);
    c->curl->slist_free_all(c->headers);
    buffer_free(&c->answer);
    free(c);
}

static uint64_t retry_after(const collector *c) {
    curl_off_t seconds = 0;
    c->curl->easy_getinfo(c->handle, CURLINFO_RETRY_AFTER, &seconds);
    return (uint64_t)MIN(MAX(seconds, 0), INT32_MAX) * SECOND;
}

static const char *cure_for(CURLcode code) {
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return "; name its authority in OTEL_EXPORTER_OTLP_CERTIFICATE";
    /* As libcurl takes the frames with which an HTTP/2 server begins. */
    if (code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_WEIRD_SERVER_REPLY)
        return "; if that port is for gRPC, name the one for HTTP, which is usually 4318";
    return "";
}

bool collector_post(collector *c, bytes body, uint64_t timeout, receipt *out, error *err) {
    c->answer.size = 0;
    SET(POSTFIELDSIZE, (long)body.size);
    SET(POSTFIELDS, body.data);
    SET(TIMEOUT_MS, (long)MAX(timeout / MILLISECOND, 1));
    CURLcode code = c->curl->easy_perform(c->handle);
    *out = (receipt){.may_pass = true};
    if (code != CURLE_OK)
        return error_set(err, ERR_UNAVAILABLE, "%s%s", c->curl->easy_strerror(code),
                         cure_for(code));

    long status = 0;
    c->curl->easy_getinfo(c->handle, CURLINFO_RESPONSE_CODE, &status);
    if (status / 100 == 2) {
        out->rejected = otlp_rejected_spans(buffer_view(&c->answer));
        return true;
    }
    out->may_pass = status == 429 || (status >= 502 && status <= 504);
    out->retry_after = retry_after(c);
    return error_set(err, ERR_UNAVAILABLE, "it answered with HTTP status %ld%s", status,
                     status == 401 || status == 403 ? "; check OTEL_EXPORTER_OTLP_HEADERS" : "");
}
