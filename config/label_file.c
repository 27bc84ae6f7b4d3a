#include "config/label_file.h"

#include <ctype.h>
#include <stdlib.h>

#define DIGITS "0123456789"
#define BLANKS " \t\r\n"

/* Reads the next string in single or double quotes. */
static bool take_quoted(const char **at, buffer *out) {
    const char *text = *at + strcspn(*at, "'\"");
    char quote = *text;
    out->size = 0;
    while (quote && *++text != quote) {
        text += *text == '\\';
        if (!*text) return false;
        buffer_putc(out, *text);
    }
    *at = text + (quote != '\0');
    return quote;
}

static size_t take_index(const char **at) {
    *at += strcspn(*at, DIGITS);
    size_t index = **at ? strtoul(*at, NULL, 10) : SIZE_MAX;
    *at += strspn(*at, DIGITS);
    return index;
}

static void read_python(const char *at, line_list *out) {
    const char *value = at + strcspn(at, ":");
    bool keyed = *at == '{';
    bool by_name = keyed && *value && isdigit((unsigned char)value[1 + strspn(value + 1, BLANKS)]);
    buffer name = {0};
    for (size_t index = 0; *at; index++) {
        if (keyed && !by_name) {
            index = take_index(&at);
            at += strcspn(at, ":");
        }
        if (!take_quoted(&at, &name)) break;
        line_list_set(out, by_name ? take_index(&at) : index, buffer_view(&name));
    }
    buffer_free(&name);
}

/* ImageNet's lists give a WordNet id before each name. */
static bool set_name(line_list *out, size_t index, const json_t *value) {
    const char *name =
        json_string_value(json_array_size(value) == 2 ? json_array_get(value, 1) : value);
    if (name) line_list_set(out, index, bytes_of(name));
    return name;
}

static bool set_member(line_list *out, const char *key, const json_t *value) {
    if (!json_is_integer(value))
        return *key && !key[strspn(key, DIGITS)] && set_name(out, strtoul(key, NULL, 10), value);
    line_list_set(out, (size_t)json_integer_value(value), bytes_of(key));
    return true;
}

static void read_json(json_t *names, line_list *out) {
    bool ok = json_is_array(names) || json_is_object(names);
    for (size_t i = 0; ok && i < json_array_size(names); i++)
        ok = set_name(out, i, json_array_get(names, i));
    for (void *at = json_object_iter(names); ok && at; at = json_object_iter_next(names, at))
        ok = set_member(out, json_object_iter_key(at), json_object_iter_value(at));
    if (!ok) line_list_free(out);
}

void labels_from_literal(const char *text, line_list *out) {
    json_t *names = json_loads(text, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL);
    if (names)
        read_json(names, out);
    else
        read_python(text, out);
    json_decref(names);
}

/* What is pasted from a web page may come after a comment, or in a fence. */
static const char *skip_preamble(const char *text) {
    text += strspn(text, BLANKS);
    while (*text == '#' || strncmp(text, "//", 2) == 0 || strncmp(text, "```", 3) == 0) {
        text += strcspn(text, "\r\n");
        text += strspn(text, BLANKS);
    }
    return text;
}

/* "[PAD]" and "{unknown}" are names. */
static bool is_literal(const char *text) {
    if (*text != '[' && *text != '{') return false;
    const char *inside = text + 1 + strspn(text + 1, BLANKS);
    if (*text == '[' && *inside == '[') inside += 1 + strspn(inside + 1, BLANKS);
    return *inside == '"' || *inside == '\'' ||
           (*text == '{' && inside[strspn(inside, DIGITS)] == ':') ||
           (*text == '[' && *inside == '{');
}

/* For "7 cat", "7: cat", "7,cat" and the like, the name. Else NULL. */
static const char *name_after_number(const char *line, size_t *number) {
    line += strspn(line, " ");
    const char *gap = line + strspn(line, DIGITS), *name = gap + strspn(gap, " \t:,;.=");
    *number = strtoul(line, NULL, 10);
    bool is_name = isalpha((unsigned char)*name) || (unsigned char)*name >= 0x80 ||
                   (*name && strchr("_?", *name)) ||
                   (isdigit((unsigned char)*name) && name[-1] != '.' && name[-1] != ',');
    return gap > line && name > gap && is_name ? name : NULL;
}

/* Numbers that rise with few gaps are indices; but not those of "0 stars", "1 star". */
static bool are_numbered(const line_list *lines, size_t from) {
    const char *first = NULL, *name = NULL;
    size_t last = 0;
    for (size_t i = 0, number; i < lines->count; i++, last = number) {
        name = name_after_number(lines->items[i], &number);
        if (!name || (i == 0 ? number != from : number <= last)) return false;
        if (i == 0) first = name;
    }
    return first && strcmp(first, name) != 0 && last < from + lines->count + lines->count / 4;
}

void labels_follow_numbers(line_list *lines, size_t from) {
    if (!are_numbered(lines, from)) return;
    line_list named = {0};
    for (size_t i = 0, number; i < lines->count; i++) {
        const char *name = name_after_number(lines->items[i], &number);
        if (name) line_list_set(&named, number, bytes_of(name));
    }
    line_list_free(lines);
    *lines = named;
}

static void doubt_blank_line(const char *path, const line_list *lines, error *doubt) {
    size_t i = 0;
    while (i < lines->count && *lines->items[i])
        i++;
    if (i < lines->count)
        error_format(
            doubt, ERR_INVALID,
            "%s: line %zu is blank, so class %zu has no label; if it is not meant to count "
            "as a class, remove it",
            path, i + 1, i);
}

bool label_file_read(const char *path, label_file *file, line_list *out, error *err) {
    if (!text_file_read(path, &file->text, err)) return false;
    const char *start = skip_preamble(buffer_text(&file->text));
    if (is_literal(start)) {
        labels_from_literal(start, out);
        if (out->count == 0)
            error_format(&file->doubt, ERR_INVALID,
                         "%s is not read: it is no list of names, nor a dictionary of names and "
                         "indices; write one name a line",
                         path);
    } else {
        text_split_lines(file->text.data, out);
        doubt_blank_line(path, out, &file->doubt);
        labels_follow_numbers(out, 0);
    }
    return true;
}
