#include "server/client/url_parts.h"

bool url_is_web(const char *url) {
    return bytes_start_with(bytes_of(url), bytes_of("https://")) ||
           bytes_start_with(bytes_of(url), bytes_of("http://"));
}

static bytes authority_of(const char *url) {
    const char *slashes = strstr(url, "://"), *start = slashes ? slashes + 3 : url;
    return (bytes){start, strcspn(start, "/?#")};
}

bytes url_host(const char *url) {
    bytes authority = authority_of(url);
    const char *at = memrchr(authority.data, '@', authority.size);
    return at ? bytes_after(authority, (size_t)(at + 1 - authority.data)) : authority;
}

static bytes origin_of(const char *url) {
    bytes authority = authority_of(url);
    return (bytes){url, (size_t)(authority.data - url) + authority.size};
}

bool url_same_origin(const char *a, const char *b) {
    return bytes_equal(origin_of(a), origin_of(b));
}
