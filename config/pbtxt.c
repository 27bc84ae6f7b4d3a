#include "config/pbtxt.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"

enum { MAX_DEPTH = 32 };

typedef struct parser {
    const char *start, *at;
    error *err;
} parser;

static char peek(parser *p) {
    while (*(p->at += strspn(p->at, " \t\r\n")) == '#')
        p->at += strcspn(p->at, "\r\n");
    return *p->at;
}

static bool take(parser *p, char c) {
    bool found = peek(p) == c;
    p->at += found && c;
    return found;
}

static bool fail(const parser *p, const char *expected) {
    size_t line = 1;
    for (const char *c = p->start; c < p->at; c++)
        line += *c == '\n' || (*c == '\r' && c[1] != '\n');
    if (!*p->at)
        return error_set(p->err, ERR_INVALID, "line %zu: the file ends where %s should be", line,
                         expected);
    return error_set(p->err, ERR_INVALID, "line %zu: expected %s, not '%.*s'", line, expected,
                     (int)MIN(strcspn(p->at, " \t\r\n"), 20), p->at);
}

/* A name or a number. */
static bytes take_token(parser *p) {
    peek(p);
    bytes word = {p->at, 0};
    while (isalnum((unsigned char)*p->at) || (*p->at && strchr("_.+-", *p->at)))
        p->at++;
    word.size = (size_t)(p->at - word.data);
    return word;
}

#define HEX_DIGITS "0123456789abcdefABCDEF"

/* Up to `most` digits, after `skip` letters. Stops on the last one. False if there is none. */
static bool take_number(parser *p, size_t skip, int base, size_t most, uint32_t *out) {
    char digits[9] = {0};
    size_t count = MIN(strspn(p->at + skip, base == 16 ? HEX_DIGITS : "01234567"), most);
    if (count == 0) return false;
    memcpy(digits, p->at + skip, count);
    p->at += skip + count - 1;
    *out = (uint32_t)strtoul(digits, NULL, base);
    return true;
}

/* Python's json.dumps() writes what lies beyond U+FFFF as two of these. */
static void take_code_point(parser *p, uint32_t first, buffer *out) {
    uint32_t second;
    if (first >> 10 == 0xd800 >> 10 && strncmp(p->at + 1, "\\u", 2) == 0 &&
        take_number(p, 3, 16, 4, &second))
        first = 0x10000 + ((first & 0x3ff) << 10 | (second & 0x3ff));
    bool is_character = first <= 0x10ffff && first >> 11 != 0xd800 >> 11;
    char text[4];
    buffer_append(out, text, (size_t)(utf8_write(text, is_character ? first : 0xfffd) - text));
}

/* Protobuf prints each byte beyond ASCII as \303, and also reads \xc3 and \u00e9. Stops on the
 * escape's last character. */
static void take_escape(parser *p, buffer *out) {
    static const char letters[] = "abfnrtv", meanings[] = "\a\b\f\n\r\t\v";
    char first = *p->at;
    const char *letter = strchr(letters, first);
    uint32_t number;
    if (tolower((unsigned char)first) == 'u' &&
        take_number(p, 1, 16, first == 'u' ? 4 : 8, &number))
        take_code_point(p, number, out);
    else if (first == 'x' ? take_number(p, 1, 16, 2, &number) : take_number(p, 0, 8, 3, &number))
        buffer_putc(out, (char)number);
    else
        buffer_putc(out, (char)(letter ? meanings[letter - letters] : first));
}

/* Strings that follow each other are one. */
static bool take_strings(parser *p, buffer *out) {
    for (char quote; (quote = peek(p)) == '"' || quote == '\''; p->at++) {
        while (*++p->at != quote) {
            bool escaped = *p->at == '\\';
            p->at += escaped;
            if (!*p->at || *p->at == '\n') return fail(p, "the end of a string");
            if (escaped)
                take_escape(p, out);
            else
                buffer_putc(out, *p->at);
        }
    }
    return true;
}

/* So that whoever reads the tree needs only one kind of integer. As in C, 010 is 8. */
static bytes in_decimal(bytes word, buffer *storage) {
    char *end;
    if (!bytes_start_with(word, bytes_of("0"))) return word;
    unsigned long long number = strtoull(word.data, &end, 0);
    if (end != word.data + word.size) return word;
    buffer_printf(storage, "%llu", number);
    return buffer_view(storage);
}

static bool read_scalar(parser *p, json_t *into) {
    buffer text = {0};
    bool quoted = peek(p) == '"' || peek(p) == '\'', ok = !quoted || take_strings(p, &text);
    bytes value = quoted ? buffer_view(&text) : in_decimal(take_token(p), &text);
    ok = ok && (quoted || value.size > 0 || fail(p, "a value"));
    ok = ok && ((!memchr(value.data, '\0', value.size) &&
                 json_array_append_new(into, json_stringn(value.data, value.size)) == 0) ||
                fail(p, "the string before this to be UTF-8 text"));
    buffer_free(&text);
    return ok;
}

static bool read_fields(parser *p, json_t *object, char closer, int depth);

static bool read_value(parser *p, json_t *into, int depth) {
    char closer = (char)(take(p, '{') ? '}' : take(p, '<') ? '>' : '\0');
    if (!closer) return read_scalar(p, into);
    if (depth == MAX_DEPTH) return fail(p, "less nesting");
    json_t *object = json_object();
    json_array_append_new(into, object);
    return read_fields(p, object, closer, depth + 1);
}

static bool read_list(parser *p, json_t *into, int depth) {
    while (!take(p, ']')) {
        if (!read_value(p, into, depth)) return false;
        if (!take(p, ',') && peek(p) != ']') return fail(p, "',' or ']'");
    }
    return true;
}

static bool read_fields(parser *p, json_t *object, char closer, int depth) {
    while (!take(p, closer)) {
        bytes name = take_token(p);
        if (name.size == 0) return fail(p, closer ? "a field's name or '}'" : "a field's name");
        if (!take(p, ':') && (!peek(p) || !strchr("{[<", peek(p)))) return fail(p, "':'");

        char *key = xstrndup(name.data, name.size);
        json_t *values = json_object_get(object, key);
        if (!values) json_object_set_new_nocheck(object, key, values = json_array());
        free(key);
        if (!(take(p, '[') ? read_list(p, values, depth) : read_value(p, values, depth)))
            return false;
        if (!take(p, ',')) take(p, ';');
    }
    return true;
}

json_t *pbtxt_parse(const char *text, error *err) {
    json_t *root = json_object();
    if (read_fields(&(parser){text, text, err}, root, '\0', 0)) return root;
    json_decref(root);
    return NULL;
}
