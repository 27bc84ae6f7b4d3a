/* libcurl, loaded on first use. Linked, it would bring some twenty libraries to every command. */
#pragma once

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "base/error.h"

#define LIBCURL_FUNCTIONS(X)                                                                       \
    X(global_init)                                                                                 \
    X(easy_init)                                                                                   \
    X(easy_setopt)                                                                                 \
    X(easy_perform)                                                                                \
    X(easy_getinfo)                                                                                \
    X(easy_strerror)                                                                               \
    X(easy_reset)                                                                                  \
    X(easy_unescape)                                                                               \
    X(easy_cleanup)                                                                                \
    X(slist_append)                                                                                \
    X(slist_free_all)                                                                              \
    X(free)

typedef struct libcurl {
#define X(name) __typeof__(curl_##name) *(name);
    LIBCURL_FUNCTIONS(X)
#undef X
} libcurl;

/* It stays loaded. */
const libcurl *libcurl_load(error *err);
/* The trusted certificates that the environment names, or NULL. The curl program and Python's
 * clients read those variables; the library does not. */
const char *libcurl_ca_file(void);
