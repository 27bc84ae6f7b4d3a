#include "network.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "folder.h"
#include "fuzz.h"
#include "server/client/libcurl.h"
#include "server/event/interrupt.h"

REPLACES(libcurl_load, load_stand_in);
REPLACES(wait_unless_stopped, wait_no_time);

typedef struct request {
    const char *url, *token;
    curl_write_callback on_header, on_body;
    void *context;
    bool is_head;
    char location[256];
} request;

static void (*watcher)(const char *url, const char *token);
static size_t answered;

void network_start(void (*watch)(const char *url, const char *token)) {
    watcher = watch;
    answered = 0;
}

static CURL *create(void) {
    return xcalloc(1, sizeof(request));
}

static void reset(CURL *handle) {
    *(request *)handle = (request){0};
}

static CURLcode set_option(CURL *handle, CURLoption option, ...) {
    request *r = handle;
    va_list args;
    va_start(args, option);
    switch (option) {
        case CURLOPT_URL: r->url = va_arg(args, const char *); break;
        case CURLOPT_XOAUTH2_BEARER: r->token = va_arg(args, const char *); break;
        case CURLOPT_HEADERFUNCTION: r->on_header = va_arg(args, curl_write_callback); break;
        case CURLOPT_WRITEFUNCTION: r->on_body = va_arg(args, curl_write_callback); break;
        case CURLOPT_HEADERDATA: r->context = va_arg(args, void *); break;
        case CURLOPT_NOBODY: r->is_head = va_arg(args, long); break;
        default: break;
    }
    va_end(args);
    return CURLE_OK;
}

static CURLcode get_fact(CURL *handle, CURLINFO fact, ...) {
    request *r = handle;
    va_list args;
    va_start(args, fact);
    if (fact == CURLINFO_REDIRECT_URL) *va_arg(args, char **) = *r->location ? r->location : NULL;
    va_end(args);
    return CURLE_OK;
}

static CURLcode perform(CURL *handle) {
    request *r = handle;
    watcher(r->url, r->token);
    char name[32];
    snprintf(name, sizeof name, "answer%zu", answered++);
    bytes answer = folder_find(name), redirect = bytes_of("Location: ");
    if (!answer.data) return CURLE_COULDNT_CONNECT;

    CURLcode result = CURLE_OK;
    for (bytes line; (line = take_line(&answer)).size > 0;) {
        r->on_header((char *)line.data, 1, line.size, r->context);
        if (bytes_are(line, "Broken")) result = CURLE_RECV_ERROR;
        if (bytes_start_with(line, redirect))
            snprintf(r->location, sizeof r->location, "%.*s",
                     BYTES_ARG(bytes_after(line, redirect.size)));
    }
    if (!r->is_head && r->on_body((char *)answer.data, 1, answer.size, r->context) != answer.size)
        return CURLE_WRITE_ERROR;
    return result;
}

static const char *describe(CURLcode code) {
    (void)code;
    return "a failure";
}

const libcurl *load_stand_in(error *err) {
    (void)err;
    static const libcurl functions = {.easy_init = create,
                                      .easy_setopt = set_option,
                                      .easy_perform = perform,
                                      .easy_getinfo = get_fact,
                                      .easy_strerror = describe,
                                      .easy_reset = reset,
                                      .easy_cleanup = free};
    return &functions;
}

bool wait_no_time(uint64_t duration, error *err) {
    (void)err;
    REQUIRE(duration <= 300 * SECOND);
    return true;
}
