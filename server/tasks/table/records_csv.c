#include "server/tasks/table/records_csv.h"

#include <ctype.h>
#include <strings.h>

#include "base/number.h"
#include "base/text.h"
#include "server/tasks/table/header.h"

#define BLANKS " \t"
enum { LONGEST_NUMBER = 400 };

typedef struct csv {
    char *at, *end;
    bool in_line;   /* the last field was followed by a comma */
    bool is_spaced; /* going by the names, a blank follows each comma, and is no part of a value */
} csv;

static bool is_break(char c) {
    return c == '\n' || c == '\r';
}

/* Doubled quotes are undone where they stand. */
static bool take_quoted(csv *in, bytes *out, error *err) {
    char *first = ++in->at, *to = first;
    for (; in->at < in->end && (*in->at != '"' || in->at[1] == '"'); in->at++) {
        *to++ = *in->at;
        in->at += *in->at == '"';
    }
    if (in->at == in->end) return error_set(err, ERR_INVALID, "a quote is never closed");
    *out = (bytes){first, (size_t)(to - first)};
    in->at++;
    return in->at == in->end || *in->at == ',' || is_break(*in->at) ||
           error_set(err, ERR_INVALID,
                     "a closing quote must be followed by a comma; within a "
                     "value, a quote is doubled");
}

static bool take_field(csv *in, bytes *out, error *err) {
    if (in->is_spaced && in->in_line) in->at += strspn(in->at, " ");
    if (*in->at == '"') {
        if (!take_quoted(in, out, err)) return false;
    } else {
        *out = (bytes){in->at, strcspn(in->at, ",\r\n")};
        in->at += out->size;
    }
    in->in_line = *in->at == ',';
    if (in->at < in->end) in->at += *in->at == '\r' && in->at[1] == '\n' ? 2 : 1;
    return true;
}

static bool is_one_of(bytes text, const char *words) {
    for (bytes word; take_word(&words, " ", &word);)
        if (word.size == text.size && strncasecmp(word.data, text.data, text.size) == 0)
            return true;
    return false;
}

/* People and spreadsheets also write +1, 007, .5 and 5., which JSON does not allow. */
static number_status parse_number(bytes text, datatype type, uint64_t *bits) {
    char plain[LONGEST_NUMBER + 1 + NUMBER_PADDING], *to = plain;
    if (text.size == 0 || text.size > LONGEST_NUMBER) return NUMBER_MALFORMED;
    if (*text.data == '-') *to++ = '-';
    if (*text.data == '-' || *text.data == '+') text = bytes_after(text, 1);
    if (text.size == 0 || !(isdigit((unsigned char)*text.data) || *text.data == '.'))
        return NUMBER_MALFORMED;
    while (text.size > 1 && *text.data == '0' && isdigit((unsigned char)text.data[1]))
        text = bytes_after(text, 1);
    if (text.size > 1 && *text.data == '.')
        *to++ = '0';
    else if (text.size > 1 && memchr(text.data, '.', text.size) == text.data + text.size - 1)
        text.size--;
    to = mempcpy(to, text.data, text.size);
    memset(to, 0, NUMBER_PADDING);
    const char *end = plain;
    number_status status = number_read(&end, type, bits);
    return end == to ? status : NUMBER_MALFORMED;
}

static bool add_number(frame *f, const table_column *c, bytes text, error *err) {
    datatype type = c->spec->type;
    float_layout layout = float_layout_of(type);
    uint64_t bits = 0;
    number_status status = parse_number(text, type == TYPE_BOOL ? TYPE_UINT8 : type, &bits);
    if (status == NUMBER_OK && (type != TYPE_BOOL || bits <= 1))
        return frame_add_number(f, c, bits, err);
    if (text.size == 0 || is_one_of(text, "NaN NA N/A #N/A <NA> null None"))
        return frame_add_null(f, c, err);
    if (type == TYPE_BOOL && is_one_of(text, "true false"))
        return frame_add_number(f, c, is_one_of(text, "true"), err);
    if (datatype_is_float(type) && is_one_of(text, "inf -inf Infinity -Infinity"))
        return frame_add_number(
            f, c, float_infinity(layout) | (*text.data == '-' ? float_sign(layout) : 0), err);
    return error_set(err, ERR_INVALID, "'%.*s' is %s, and the model takes %s", BYTES_ARG(text),
                     type == TYPE_BOOL               ? "neither true nor false"
                     : status == NUMBER_OUT_OF_RANGE ? "out of range"
                     : status == NUMBER_NOT_WHOLE    ? "not a whole number"
                                                     : "not a number",
                     datatype_name(type));
}

static bool add_value(frame *f, const table_column *c, bytes text, error *err) {
    if (c->spec->type != TYPE_BYTES) return add_number(f, c, bytes_trimmed(text), err);
    return text.size == 0 && f->model->settings.table.missing_text
               ? frame_add_null(f, c, err)
               : frame_add_string(f, c, text, err);
}

static bool read_names(csv *in, frame *f, header *h, size_t *count, error *err) {
    bool all_numbers = true, names_any = false;
    bytes name;
    do {
        if (!take_field(in, &name, err)) return error_within(err, "the first line");
        /* A blank after a comma is no part of a name, unless the model has it. */
        if (!table_find_column(f->layout, name)) {
            in->is_spaced |= *count > 0 && bytes_start_with(name, bytes_of(" "));
            name = bytes_trimmed(name);
        }
        if (!header_add(h, f, name, err)) return false;
        names_any |= table_find_column(f->layout, name) != NULL;
        all_numbers &= !names_any && (name.size == 0 ||
                                      parse_number(name, TYPE_FP64, &(uint64_t){0}) == NUMBER_OK);
        ++*count;
    } while (in->in_line);

    if (all_numbers && h->numbered != *count - h->has_index)
        return error_set(err, ERR_INVALID, "the first line must name the columns, and has numbers");
    if (*count == 1 && f->layout->width > 1 &&
        (memchr(name.data, ';', name.size) || memchr(name.data, '\t', name.size)))
        return error_set(err, ERR_INVALID, "the columns must be separated by commas");
    if (header_end(h, f, err)) return true;
    /* As when a spreadsheet has a title above its table. */
    if (!names_any && f->ignored_count > 0)
        return error_within(err, "the first line must name the columns, and begins with '%.*s'",
                            BYTES_ARG(f->ignored[0]));
    return error_within(err, "the first line");
}

static bool read_row(csv *in, frame *f, const header *h, size_t row, error *err) {
    static const shape bare = {0};
    row_cursor at = {0};
    do {
        bytes field;
        if (!take_field(in, &field, err)) return frame_blame_row(row, err);
        const table_column *c = row_next(h, f, &at);
        if (c && !(add_value(f, c, field, err) && row_end_value(h, f, &at, &bare, err)))
            return frame_blame(f, row, c, err);
    } while (in->in_line);
    return row_end(h, f, &at, err) || frame_blame_row(row, err);
}

/* Whether the next line has nothing but these characters. */
static bool line_has_only(const csv *in, const char *characters) {
    const char *after = in->at + strspn(in->at, characters);
    return after >= in->end || is_break(*after);
}

/* Returns whether any line is left. */
static bool skip_lines_of(csv *in, const char *characters) {
    while (in->at < in->end && line_has_only(in, characters))
        in->at += MIN(strspn(in->at, characters) + 1, (size_t)(in->end - in->at));
    return in->at < in->end;
}

/* A spreadsheet writes a row that is not used just as pandas writes a record of nulls. To predict
 * the one would make up an answer, and to skip the other would shift any that come after it. */
static bool fail_empty_row(size_t row, error *err) {
    error_format(err, ERR_INVALID,
                 "it has only commas; delete it, or if it is a record, write NA for each number "
                 "that is missing and \"\" for each string");
    return frame_blame_row(row, err);
}

static bool read_lines(csv *in, frame *f, header *h, error *err) {
    size_t names = 0, row = 0;
    if (!skip_lines_of(in, BLANKS ",")) return error_set(err, ERR_INVALID, "the body is empty");
    if (!read_names(in, f, h, &names, err)) return false;
    for (; in->at < in->end; row++) {
        /* In a file of one column, a blank line is a row that lacks its value. */
        if (names > 1 && !skip_lines_of(in, BLANKS)) break;
        if (names > 1 && line_has_only(in, BLANKS ",")) {
            if (row == 0 || skip_lines_of(in, BLANKS ",")) return fail_empty_row(row, err);
            frame_ignore(f, bytes_of("empty-rows-at-the-end"));
            break;
        }
        if (!request_check_wanted(f->request, err) || !read_row(in, f, h, row, err)) return false;
    }
    return row > 0 || error_set(err, ERR_INVALID, "there are no rows after the line of names");
}

bool records_read_csv(frame *f, char *text, size_t size, error *err) {
    static const char mark[] = "\xef\xbb\xbf";
    if (memchr(text, '\0', size) || !utf8_valid((bytes){text, size}))
        return error_set(err, ERR_INVALID, "the CSV is not text in UTF-8; save it as that");
    csv in = {.at = text, .end = text + size};
    if (bytes_start_with((bytes){text, size}, bytes_of(mark))) in.at += strlen(mark);
    while (in.end > in.at && is_break(in.end[-1]))
        *--in.end = '\0';
    header h = {0};
    bool ok = read_lines(&in, f, &h, err);
    header_free(&h);
    return ok;
}
