/* Asks the server that the same options describe whether it is ready, for images with no curl. */
#include <stdlib.h>

#include "server/cli/commands.h"
#include "server/client/libcurl.h"
#include "server/http/listener.h"

enum { PATIENCE_SECONDS = 5, LONGEST_REPLY = 8 * KIB, HTTP_OK = 200 };

static size_t on_body(char *data, size_t one, size_t size, void *context) {
    buffer *body = context;
    buffer_append(body, data, MIN(one * size, LONGEST_REPLY - body->size));
    return one * size;
}

static void prepare(const libcurl *curl, CURL *handle, const char *url, buffer *body) {
    curl->easy_setopt(handle, CURLOPT_URL, url);
    curl->easy_setopt(handle, CURLOPT_PROXY, ""); /* whatever http_proxy says */
    curl->easy_setopt(handle, CURLOPT_TIMEOUT, (long)PATIENCE_SECONDS);
    curl->easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    curl->easy_setopt(handle, CURLOPT_WRITEDATA, body);
    /* The certificate seldom names this address, and nothing secret is sent. */
    curl->easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, 0L);
    curl->easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, 0L);
}

static bool judge(const libcurl *curl, CURL *handle, CURLcode code, buffer *body, error *err) {
    long status = 0, cause = 0;
    curl->easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    curl->easy_getinfo(handle, CURLINFO_OS_ERRNO, &cause);
    switch (code) {
        case CURLE_OK:
            return status == HTTP_OK ||
                   error_set(err, ERR_UNAVAILABLE, "%ld %s", status, buffer_text(body));
        case CURLE_COULDNT_CONNECT:
            return error_set(err, ERR_UNAVAILABLE, "cannot connect: %s", strerror((int)cause));
        case CURLE_OPERATION_TIMEDOUT:
            return error_set(err, ERR_UNAVAILABLE, "no answer within %d seconds", PATIENCE_SECONDS);
        default:
            return error_set(err, ERR_UNAVAILABLE,
                             "%s; pass --tls-cert if it serves TLS, and only then",
                             curl->easy_strerror(code));
    }
}

static bool ask(const char *url, error *err) {
    const libcurl *curl = libcurl_load(err);
    if (!curl) return false;
    CURL *handle = curl->easy_init();
    if (!handle) return error_set(err, ERR_INTERNAL, "libcurl cannot start");
    buffer body = {0};
    prepare(curl, handle, url, &body);
    bool ok = judge(curl, handle, curl->easy_perform(handle), &body, err);
    curl->easy_cleanup(handle);
    buffer_free(&body);
    return ok;
}

int command_health(const options *o) {
    bool everywhere = strcmp(o->host, "0.0.0.0") == 0 || strcmp(o->host, "::") == 0;
    const char *host = everywhere ? "127.0.0.1" : o->host;
    char *url = xasprintf("%s/v2/health/%s", origin_of(o->tls_cert, host, (unsigned)o->port).text,
                          o->live ? "live" : "ready");
    error err;
    bool ok = ask(url, &err);
    if (!ok) log_error("%s port %u: %s", host, (unsigned)o->port, err.text);
    free(url);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
