#include "config/hosts.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "base/text.h"

#define SEPARATORS ", "

enum { LONGEST_NAME = 255, HIGHEST_PORT = 65535, HTTP_PORT = 80, HTTPS_PORT = 443 };

typedef struct authority {
    char name[LONGEST_NAME + 1]; /* in one spelling */
    unsigned port;               /* 0 if there is none */
} authority;

static bool read_ipv6(bytes text, authority *out) {
    char given[INET6_ADDRSTRLEN] = "";
    if (text.size >= sizeof given || memchr(text.data, '\0', text.size)) return false;
    memcpy(given, text.data, text.size);
    struct in6_addr address;
    return inet_pton(AF_INET6, given, &address) == 1 &&
           inet_ntop(AF_INET6, &address, out->name, sizeof out->name);
}

static bool read_name(bytes text, authority *out) {
    if (text.size > 0 && text.data[text.size - 1] == '.') text.size--;
    if (text.size == 0 || text.size > LONGEST_NAME) return false;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (!isalnum(c) && c != '-' && c != '_' && c != '.') return false;
        out->name[i] = (char)tolower(c);
    }
    return true;
}

static bool read_port(bytes digits, authority *out) {
    for (size_t i = 0; i < digits.size; i++) {
        if (!isdigit((unsigned char)digits.data[i])) return false;
        out->port = out->port * 10 + (unsigned)(digits.data[i] - '0');
        if (out->port > HIGHEST_PORT) return false;
    }
    return out->port > 0 || digits.size == 0;
}

static bool read_host(bytes text, authority *out) {
    *out = (authority){0};
    if (text.size == 0) return false;
    const char *colon = memrchr(text.data, ':', text.size);
    if (colon && text.data[text.size - 1] != ']') {
        size_t at = (size_t)(colon - text.data);
        if (!read_port(bytes_after(text, at + 1), out)) return false;
        text.size = at;
    }
    bool is_bracketed = text.size >= 2 && text.data[0] == '[' && text.data[text.size - 1] == ']';
    return is_bracketed ? read_ipv6((bytes){text.data + 1, text.size - 2}, out)
                        : read_name(text, out);
}

/* A list may also have an IPv6 address as --host takes it, without brackets. */
static bool read_entry(bytes text, authority *out) {
    *out = (authority){0};
    return read_ipv6(text, out) || read_host(text, out);
}

bool hosts_check(const char *list, error *err) {
    size_t count = 0;
    for (bytes entry; take_word(&list, SEPARATORS, &entry); count++)
        if (!read_entry(entry, &(authority){0}))
            return error_set(err, ERR_INVALID,
                             "'%.*s' is no host; write NAME, NAME:PORT or an IP address, with no "
                             "scheme and no *",
                             BYTES_ARG(entry));
    return count > 0 || error_set(err, ERR_INVALID, "name at least one host");
}

static bool takes_port(unsigned allowed, unsigned port) {
    return !allowed || allowed == port ||
           (!port && (allowed == HTTP_PORT || allowed == HTTPS_PORT));
}

bool hosts_include(const char *list, bytes host) {
    authority asked, allowed;
    if (!read_host(host, &asked)) return false;
    for (bytes entry; take_word(&list, SEPARATORS, &entry);)
        if (read_entry(entry, &allowed) && strcmp(allowed.name, asked.name) == 0 &&
            takes_port(allowed.port, asked.port))
            return true;
    return false;
}

bool host_is_fixed(bytes host) {
    authority a;
    return read_host(host, &a) && (strchr(a.name, ':') || strcmp(a.name, "localhost") == 0 ||
                                   inet_pton(AF_INET, a.name, &(struct in_addr){0}) == 1);
}
