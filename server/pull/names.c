#include "server/pull/names.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

static bool is_plain(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '-' || c == '.';
}

bool name_is_plain(bytes name) {
    if (name.size == 0 || name.size > LONGEST_NAME) return false;
    for (size_t i = 0; i < name.size; i++)
        if (!is_plain(name.data[i])) return false;
    return name.data[0] != '.' && name.data[0] != '-';
}

bool name_suits_model(const char *name) {
    return name_is_plain(bytes_of(name)) && name[strspn(name, "0123456789")] != '\0';
}

bool path_stays_inside(const char *path) {
    for (const char *c = path; *c; c++)
        if (iscntrl((unsigned char)*c) || *c == '\\') return false;
    for (const char *part = path;; part++) {
        size_t size = strcspn(part, "/");
        if (strspn(part, ".") == size) return false;
        part += size;
        if (*part == '\0') return utf8_valid(bytes_of(path));
    }
}

bool path_is_model(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && (strcasecmp(dot, ".onnx") == 0 || strcmp(dot, ".ort") == 0);
}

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

void url_put_encoded(buffer *url, const char *text, const char *kept) {
    for (; *text; text++)
        if (is_plain(*text) || strchr(kept, *text))
            buffer_putc(url, *text);
        else
            buffer_printf(url, "%%%02X", (unsigned char)*text);
}
