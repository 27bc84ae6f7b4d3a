#include "server/client/libcurl.h"

#include <dlfcn.h>
#include <stdlib.h>

static bool load(libcurl *out, error *err) {
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    if (!library) library = dlopen("libcurl-gnutls.so.4", RTLD_NOW);
    if (!library)
        return error_set(err, ERR_INTERNAL,
                         "this command needs libcurl; install it (libcurl4 on Debian and Ubuntu)");

#define X(name)                                                                                    \
    if (!(out->name = (__typeof__(out->name))dlsym(library, "curl_" #name)))                       \
        return error_set(err, ERR_INTERNAL, "libcurl lacks curl_" #name "; install a newer one");
    LIBCURL_FUNCTIONS(X)
#undef X

    CURLcode code = out->global_init(CURL_GLOBAL_DEFAULT);
    return code == CURLE_OK ||
           error_set(err, ERR_INTERNAL, "libcurl cannot start: %s", out->easy_strerror(code));
}

const libcurl *libcurl_load(error *err) {
    static libcurl functions;
    static bool loaded;
    if (!loaded) loaded = load(&functions, err);
    return loaded ? &functions : NULL;
}

const char *libcurl_ca_file(void) {
    static const char *const names[] = {"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = getenv(names[i]);
        if (path && *path) return path;
    }
    return NULL;
}
