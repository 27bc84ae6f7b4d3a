#include "config/text_file.h"

#include <iconv.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"

static bool convert(const char *encoding, bytes raw, buffer *out) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) return false;
    size_t room = 3 * raw.size;
    char *from = (char *)raw.data, *to = buffer_reserve(out, room);
    bool ok = iconv(converter, &from, &raw.size, &to, &room) != (size_t)-1;
    out->size = (size_t)(to - out->data);
    iconv_close(converter);
    return ok;
}

/* On failure, `out` holds the text up to the fault. */
static bool decode(bytes raw, bool is_strict, buffer *out, bool *is_at_nul) {
    bool ok = true;
    if (bytes_start_with(raw, bytes_of("\xff\xfe")) ||
        bytes_start_with(raw, bytes_of("\xfe\xff"))) {
        ok = convert("UTF-16", raw, out);
    } else {
        if (bytes_start_with(raw, bytes_of("\xef\xbb\xbf"))) raw = bytes_after(raw, 3);
        buffer_append(out, raw.data, raw.size);
    }
    bytes rest = buffer_view(out);
    for (size_t size; rest.size > 0 && *rest.data && (size = is_strict ? utf8_next(rest) : 1) > 0;)
        rest = bytes_after(rest, size);
    out->size -= rest.size;
    *is_at_nul = rest.size > 0 && !*rest.data;
    return ok && rest.size == 0;
}

static size_t line_ends_in(bytes text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count +=
            text.data[i] == '\r' || (text.data[i] == '\n' && (i == 0 || text.data[i - 1] != '\r'));
    return count;
}

static bool decode_file(const char *name, bytes raw, bool is_strict, buffer *out, error *err) {
    if (raw.size >= LARGEST_TEXT_FILE)
        return error_set(err, ERR_INVALID, "%s is over %zu MiB", name, LARGEST_TEXT_FILE / MIB);
    bool is_at_nul;
    return decode(raw, is_strict, out, &is_at_nul) ||
           error_set(err, ERR_INVALID, "%s is not UTF-8 text, at line %zu%s save it as UTF-8", name,
                     line_ends_in(buffer_view(out)) + 1,
                     is_at_nul ? ", which holds a NUL; remove that, or" : ";");
}

bool text_file_decode(const char *name, bytes raw, buffer *out, error *err) {
    return decode_file(name, raw, true, out, err);
}

static bool read_file(const char *path, bool is_strict, buffer *out, error *err) {
    buffer raw = {0};
    bool ok = file_read(path, LARGEST_TEXT_FILE, &raw, err) &&
              decode_file(path, buffer_view(&raw), is_strict, out, err);
    buffer_free(&raw);
    return ok;
}

bool text_file_read(const char *path, buffer *out, error *err) {
    return read_file(path, true, out, err);
}

bool text_file_read_unchecked(const char *path, buffer *out, error *err) {
    return read_file(path, false, out, err);
}

/* The parser's own words are of little help with the commonest slips. It stops after the token. */
static const char *json_cure(const char *text, size_t stop) {
    if (!text[strspn(text, " \t\r\n")]) return "; it is empty, so write {} or remove it";
    if (stop == 0) return "";
    bytes read = {text, stop};
    if (text[stop - 1] == '/' || text[stop - 1] == '#') return "; JSON has no comments";
    if (stop >= 2 && bytes_are(bytes_after(read, stop - 2), "\u00a0"))
        return "; that is a no-break space, so type a plain one";
    if (text[stop - 1] != '}' && text[stop - 1] != ']') return "";
    const char *before = text + stop - 1;
    while (before > text && strchr(" \t\r\n", before[-1]))
        before--;
    return before > text && before[-1] == ',' ? "; remove the comma before it" : "";
}

static json_t *read_json(const char *path, size_t flags, error *err) {
    buffer text = {0};
    json_t *root = NULL;
    json_error_t problem;
    if (text_file_read(path, &text, err) &&
        !(root = json_loads(buffer_text(&text), flags, &problem)))
        error_format(err, ERR_INVALID, "%s is not valid JSON: line %d: %s%s", path, problem.line,
                     problem.text, json_cure(text.data, MIN((size_t)problem.position, text.size)));
    buffer_free(&text);
    return root;
}

json_t *text_file_read_json(const char *path, error *err) {
    return read_json(path, JSON_REJECT_DUPLICATES, err);
}

json_t *text_file_read_python_json(const char *path, error *err) {
    return read_json(path, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, err);
}

static void split(const char *text, const char *trimmed, line_list *out) {
    buffer lines = {0};
    for (const char *at = text; *at;) {
        size_t size = strcspn(at, "\r\n"), kept = size;
        while (kept > 0 && strchr(trimmed, at[kept - 1]))
            kept--;
        buffer_append(&lines, (const void *)&(char *){xstrndup(at, kept)}, sizeof(char *));
        at += size;
        /* CRLF that was written in text mode on Windows has its CR twice. */
        at += strncmp(at, "\r\r\n", 3) == 0 ? 3 : strncmp(at, "\r\n", 2) == 0 ? 2 : *at != '\0';
    }
    *out = (line_list){(char **)lines.data, lines.size / sizeof(char *)};
    while (out->count > 0 && !*out->items[out->count - 1])
        free(out->items[--out->count]);
}

void text_split_lines(const char *text, line_list *out) {
    split(text, " \t", out);
}

void text_split_whole_lines(const char *text, line_list *out) {
    split(text, "", out);
}

bool text_file_read_lines(const char *path, line_list *out, error *err) {
    buffer text = {0};
    bool ok = text_file_read(path, &text, err);
    text_split_lines(ok ? buffer_text(&text) : "", out);
    buffer_free(&text);
    return ok;
}

void line_list_set(line_list *lines, size_t index, bytes text) {
    if (index >= MIB) return;
    if (index >= lines->count)
        lines->items = (char **)xrealloc((void *)lines->items, index + 1, sizeof(char *));
    while (lines->count <= index)
        lines->items[lines->count++] = xstrdup("");
    free(lines->items[index]);
    lines->items[index] = xstrndup(text.data, text.size);
}

void line_list_free(line_list *lines) {
    for (size_t i = 0; i < lines->count; i++)
        free(lines->items[i]);
    free((void *)lines->items);
    *lines = (line_list){0};
}
