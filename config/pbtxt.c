#include "config/pbtxt.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/buffer.h"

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
static bytes take_word(parser *p) {
    peek(p);
    bytes word = {p->at, 0};
    while (isalnum((unsigned char)*p->at) || (*p->at && strchr("_.+-", *p->at)))
        p->at++;
    word.size = (size_t)(p->at - word.data);
    return word;
}

/* Protobuf prints each byte beyond ASCII as \303, and also reads \xc3. Stops on the last digit. */
static char take_escape(parser *p) {
    bool hex = *p->at == 'x';
    char digits[4] = {0};
    size_t count = MIN(strspn(p->at + hex, hex ? "0123456789abcdefABCDEF" : "01234567"), 3U - hex);
    if (count == 0) return (char)(*p->at == 'n' ? '\n' : *p->at == 't' ? '\t' : *p->at);
    memcpy(digits, p->at + hex, count);
    p->at += hex + count - 1;
    return (char)strtoul(digits, NULL, hex ? 16 : 8);
}

/* Strings that follow each other are one. */
static bool take_strings(parser *p, buffer *out) {
    for (char quote; (quote = peek(p)) == '"' || quote == '\''; p->at++) {
        while (*++p->at != quote) {
            bool escaped = *p->at == '\\';
            p->at += escaped;
            if (!*p->at || *p->at == '\n') return fail(p, "the end of a string");
            buffer_putc(out, (char)(escaped ? take_escape(p) : *p->at));
        }
    }
    return true;
}

static bool read_scalar(parser *p, json_t *into) {
    buffer text = {0};
    bool quoted = peek(p) == '"' || peek(p) == '\'', ok = !quoted || take_strings(p, &text);
    bytes value = quoted ? buffer_view(&text) : take_word(p);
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
        bytes name = take_word(p);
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
