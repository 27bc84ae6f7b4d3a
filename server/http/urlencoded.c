#include "server/http/urlencoded.h"

#include <ctype.h>

static bool is_among(char c, const char *set) {
    return c && strchr(set, c);
}

static bool is_name_character(char c) {
    return isalnum((unsigned char)c) || is_among(c, "_-.*%+[]&");
}

bool is_urlencoded(bytes body) {
    size_t at = 0;
    while (at < MIN(body.size, KIB) && is_name_character(body.data[at]))
        at++;
    if (at == 0 || at == body.size || body.data[at] != '=') return false;
    /* Base64 has nothing after its equals signs; and a BMP or a GIF, which may start so, has NULs.
     */
    while (at < body.size && is_among(body.data[at], "= \r\n"))
        at++;
    return at < body.size && !memchr(body.data, '\0', body.size);
}

static int hex_value(char c) {
    return isdigit((unsigned char)c) ? c - '0' : tolower((unsigned char)c) - 'a' + 10;
}

static bool starts_escape(const char *at, const char *end) {
    return *at == '%' && end - at > 2 && isxdigit((unsigned char)at[1]) &&
           isxdigit((unsigned char)at[2]);
}

static bytes decode(bytes text, char plus) {
    char *to = (char *)text.data;
    for (const char *at = text.data, *end = at + text.size; at < end; at++) {
        if (starts_escape(at, end)) {
            *to++ = (char)(hex_value(at[1]) << 4 | hex_value(at[2]));
            at += 2;
        } else {
            *to++ = (char)(*at == '+' ? plus : *at);
        }
    }
    return (bytes){text.data, (size_t)(to - text.data)};
}

/* curl -d "image=$(base64 photo.jpg)" and JavaScript's encodeURI() leave base64's plus signs bare.
 * A sender that means spaces by them escapes the true ones, and any bytes that are not ASCII. */
static bool is_bare_base64(bytes text) {
    enum { SHORTEST = 48 };
    for (const char *at = text.data, *end = at + text.size; at < end; at++) {
        if (!starts_escape(at, end)) continue;
        char c = (char)(hex_value(at[1]) << 4 | hex_value(at[2]));
        if (!is_among(c, "\r\n/=:;,")) return false;
    }
    return text.size >= SHORTEST;
}

static bytes take_until(bytes *rest, char mark) {
    const char *found = memchr(rest->data, mark, rest->size);
    bytes taken = {rest->data, found ? (size_t)(found - rest->data) : rest->size};
    *rest = bytes_after(*rest, taken.size + (found != NULL));
    return taken;
}

bool urlencoded_next(bytes *rest, form_part *out) {
    while (rest->size > 0 && is_among(rest->data[rest->size - 1], "\r\n"))
        rest->size--;
    bytes field = {0};
    while (field.size == 0 && rest->size > 0)
        field = take_until(rest, '&');
    if (field.size == 0) return false;

    bytes value = field, name = take_until(&value, '=');
    *out = (form_part){.name = decode(name, ' '),
                       .data = decode(value, is_bare_base64(value) ? '+' : ' ')};
    return true;
}
