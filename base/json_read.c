#include "base/json_read.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

enum { MAX_DEPTH = 64 };

json_reader json_reader_start(char *text, size_t size, error *err) {
    json_reader r = {.start = text, .at = text, .end = text + size, .err = err};
    json_take(&r, "\xef\xbb\xbf");
    return r;
}

bool json_reader_finish(json_reader *r) {
    json_peek(r);
    return !r->failed && (r->at == r->end || json_fail_expecting(r, "the end"));
}

void json_fail_with(json_reader *r, const char *format, ...) {
    if (r->failed) return;
    r->failed = true;
    r->err->kind = ERR_INVALID;
    va_list args;
    va_start(args, format);
    vsnprintf(r->err->text, sizeof r->err->text, format, args);
    va_end(args);
}

bool json_is_utf16(const json_reader *r) {
    bytes first = {r->start, MIN((size_t)(r->end - r->start), 2)};
    return bytes_are(first, "\xff\xfe") || bytes_are(first, "\xfe\xff") ||
           bytes_equal(first, (bytes){"{\0", 2}) || bytes_equal(first, (bytes){"\0{", 2});
}

static size_t current_line(const json_reader *r) {
    size_t breaks = 0;
    for (const char *c = r->start; (c = memchr(c, '\n', (size_t)(r->at - c))); c++)
        breaks++;
    return 1 + breaks - MIN(r->unescaped_breaks, breaks);
}

bool json_fail_expecting(json_reader *r, const char *expected) {
    if (r->failed) return false;
    if (json_is_utf16(r)) return json_fail(r, "the JSON is in UTF-16; send it as UTF-8");
    size_t offset = (size_t)(r->at - r->start);
    if (r->at >= r->end)
        return json_fail(r, "the JSON ends early: expected %s after %zu bytes", expected, offset);
    unsigned char c = (unsigned char)*r->at;
    char found[8];
    snprintf(found, sizeof found, isprint(c) ? "'%c'" : "0x%02x", c);
    return json_fail(r, "invalid JSON at byte %zu, line %zu: expected %s, not %s", offset,
                     current_line(r), expected, found);
}

bool json_fail_type(json_reader *r, const char *what, const char *wanted) {
    char first = json_peek(r);
    const char *start = r->at;
    if (first == '[' || first == '{')
        return json_fail(r, "%s must be %s, not an %s", what, wanted,
                         first == '[' ? "array" : "object");
    if (!json_skip(r)) return false;
    bytes found = {start, (size_t)(r->at - start)};
    return json_fail(r, "%s must be %s, not %.*s", what, wanted, BYTES_ARG(found));
}

/* Makes the text say so. */
static void mend_empty_object(json_reader *r) {
    char *opener = r->at, *closer = opener + 1 + strspn(opener + 1, " \n\r\t");
    if (*closer != ']') return;
    *opener = '{';
    *closer = '}';
}

bool json_open_object(json_reader *r, const char *what) {
    if (json_peek(r) == '[') mend_empty_object(r);
    return json_take(r, "{") || json_fail_type(r, what, "a JSON object");
}

bool json_open_array(json_reader *r, const char *what) {
    return json_take(r, "[") || json_fail_type(r, what, "an array");
}

static bool next_value(json_reader *r, bool *fresh, const char *closer, const char *expected) {
    if (r->failed || json_take(r, closer)) return false;
    if (!*fresh && !json_take(r, ",")) return json_fail_expecting(r, expected);
    *fresh = false;
    return true;
}

bool json_next_element(json_reader *r, bool *fresh) {
    return next_value(r, fresh, "]", "',' or ']'");
}

bool json_next_member(json_reader *r, bool *fresh, bytes *key) {
    if (!next_value(r, fresh, "}", "',' or '}'")) return false;
    if (json_peek(r) != '"') return json_fail_expecting(r, "a key in double quotes");
    return json_read_string(r, "a key", key) &&
           (json_take(r, ":") || json_fail_expecting(r, "':'"));
}

bool json_next_key(json_reader *r, bool *fresh, bytes *key) {
    while (json_next_member(r, fresh, key))
        if (!json_take(r, "null")) return true;
    return false;
}

static bool read_hex(json_reader *r, uint32_t *out) {
    *out = 0;
    for (int i = 0; i < 4; i++, r->at++) {
        int c = tolower((unsigned char)*r->at);
        if (!isxdigit(c)) return json_fail_expecting(r, "four hex digits after \\u");
        *out = *out << 4 | (uint32_t)(isdigit(c) ? c - '0' : c - 'a' + 10);
    }
    return true;
}

/* Reads what follows a backslash. */
static bool read_escape(json_reader *r, uint32_t *out) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *found = memchr(letters, *r->at, sizeof letters - 1);
    if (!found && *r->at != 'u') return json_fail_expecting(r, "an escape such as \\n or \\\\");
    r->at++;
    if (found) {
        *out = (uint32_t)meanings[found - letters];
        return true;
    }
    if (!read_hex(r, out)) return false;
    if ((*out & 0xf800) != 0xd800) return true;

    uint32_t low = 0;
    if (*out < 0xdc00 && strncmp(r->at, "\\u", 2) == 0) {
        r->at += 2;
        if (!read_hex(r, &low)) return false;
    }
    if ((low & 0xfc00) != 0xdc00)
        return json_fail(r, "invalid JSON: \\u%04x is half of a surrogate pair", *out);
    *out = 0x10000 + ((*out & 0x3ff) << 10 | (low & 0x3ff));
    return true;
}

bool json_read_string(json_reader *r, const char *what, bytes *out) {
    if (!json_take(r, "\"")) return json_fail_type(r, what, "a string");
    char *first = r->at, *to = first;
    while (*r->at != '"') {
        unsigned char c = (unsigned char)*r->at;
        if (c < ' ') return json_fail_expecting(r, "the rest of a string");
        if (c == '\\') {
            uint32_t code_point = 0;
            r->at++;
            if (!read_escape(r, &code_point)) return false;
            to = utf8_write(to, code_point);
            r->unescaped_breaks += code_point == '\n';
            continue;
        }
        size_t size = c < 0x80 ? 1 : utf8_next((bytes){r->at, (size_t)(r->end - r->at)});
        if (size == 0) return json_fail_expecting(r, "UTF-8");
        while (size-- > 0)
            *to++ = *r->at++;
    }
    r->at++;
    *out = (bytes){first, (size_t)(to - first)};
    return true;
}

bool json_read_bool(json_reader *r, const char *what, bool *out) {
    *out = json_take(r, "true");
    return *out || json_take(r, "false") || json_fail_type(r, what, "true or false");
}

bool json_read_integer(json_reader *r, const char *what, int64_t *out) {
    json_peek(r);
    const char *end = r->at;
    uint64_t bits;
    if (number_read(&end, TYPE_INT64, &bits) != NUMBER_OK)
        return json_fail_type(r, what, "a whole number of 64 bits");
    r->at += end - r->at;
    *out = (int64_t)bits;
    return true;
}

/* Leaves the text as it is, so that a message can quote it or a second pass can read it. */
static bool skip_string(json_reader *r) {
    for (r->at++;; r->at += 2) {
        r->at += strcspn(r->at, "\"\\");
        if (*r->at != '\\' || r->at + 1 == r->end) break;
    }
    if (*r->at != '"') return json_fail_expecting(r, "the rest of a string");
    r->at++;
    return true;
}

static bool skip_scalar(json_reader *r) {
    static const char *const words[] = {"true", "false", "null", "NaN", "Infinity", "-Infinity"};
    if (json_peek(r) == '"') return skip_string(r);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (json_take(r, words[i])) return true;

    const char *end = r->at;
    uint64_t bits;
    if (number_read(&end, TYPE_INT64, &bits) == NUMBER_MALFORMED)
        return json_fail_expecting(r, "a value");
    r->at += end - r->at;
    return true;
}

static bool skip_value(json_reader *r, int depth) {
    if (depth > MAX_DEPTH) return json_fail(r, "the JSON is nested more than %d deep", MAX_DEPTH);
    bool fresh = true;
    if (json_take(r, "[")) {
        while (json_next_element(r, &fresh))
            skip_value(r, depth + 1);
    } else if (json_take(r, "{")) {
        for (bytes key; json_next_key(r, &fresh, &key);)
            skip_value(r, depth + 1);
    } else {
        skip_scalar(r);
    }
    return !r->failed;
}

bool json_skip(json_reader *r) {
    return skip_value(r, 1);
}

bool json_skim(json_reader *r) {
    if (!json_take(r, "[")) return json_skip(r);
    for (size_t depth = 1; depth > 0;) {
        r->at += strcspn(r->at, "[]\"");
        if (*r->at == '\0') return json_fail_expecting(r, "',' or ']'");
        if (*r->at != '"')
            depth = *r->at++ == '[' ? depth + 1 : depth - 1;
        else if (!skip_string(r))
            return false;
    }
    return true;
}
