#include "server/http/multipart.h"

#include <stdio.h>

#include "base/text.h"
#include "server/http/url.h"

enum { LONGEST_BOUNDARY = 70 };

/* Cuts off what stands before the next semicolon that is not inside quotes. */
static bytes take_parameter(bytes *rest) {
    size_t size = 0;
    for (bool quoted = false; size < rest->size && (quoted || rest->data[size] != ';'); size++) {
        if (quoted && rest->data[size] == '\\' && size + 2 < rest->size)
            size++;
        else
            quoted ^= rest->data[size] == '"';
    }
    bytes parameter = bytes_trimmed((bytes){rest->data, size});
    *rest = bytes_after(*rest, MIN(size + 1, rest->size));
    return parameter;
}

/* `key` ends with its equals sign. */
static bool find_parameter(bytes header, const char *key, bytes *out) {
    while (header.size > 0) {
        bytes parameter = take_parameter(&header);
        if (!bytes_start_like(parameter, key)) continue;
        *out = bytes_trimmed(bytes_after(parameter, strlen(key)));
        if (out->size >= 2 && out->data[0] == '"') *out = (bytes){out->data + 1, out->size - 2};
        return true;
    }
    return false;
}

bool is_multipart(const char *content_type) {
    return content_type && bytes_start_like(bytes_of(content_type), "multipart/");
}

/* Cuts off what stands before `mark`, and the mark. */
static bool take_until(bytes *rest, bytes mark, bytes *out) {
    const char *found = memmem(rest->data, rest->size, mark.data, mark.size);
    if (!found) return false;
    *out = (bytes){rest->data, (size_t)(found - rest->data)};
    *rest = bytes_after(*rest, out->size + mark.size);
    return true;
}

bool multipart_open(multipart *m, const char *content_type, bytes body, error *err) {
    bytes boundary, preamble;
    if (!find_parameter(bytes_of(content_type), "boundary=", &boundary) || boundary.size == 0 ||
        boundary.size > LONGEST_BOUNDARY)
        return error_set(err, ERR_INVALID,
                         "the multipart Content-Type has no valid boundary; let "
                         "the HTTP client set that header itself");
    snprintf(m->delimiter, sizeof m->delimiter, "\n--%.*s", BYTES_ARG(boundary));
    m->rest = body;
    return take_until(&m->rest, bytes_of(m->delimiter + 1), &preamble) ||
           error_set(err, ERR_INVALID,
                     "the multipart body lacks the boundary that its "
                     "Content-Type names");
}

bool multipart_has_more(const multipart *m) {
    return !bytes_start_with(m->rest, bytes_of("--"));
}

static void read_header(bytes line, form_part *part) {
    if (!bytes_start_like(line, "Content-Disposition:")) return;
    find_parameter(line, "name=", &part->name);
    part->has_encoded_name = find_parameter(line, "filename*=", &part->file_name);
    part->is_file = part->has_encoded_name || find_parameter(line, "filename=", &part->file_name);
}

bool multipart_next(multipart *m, form_part *out, error *err) {
    bytes line, newline = bytes_of("\n");
    *out = (form_part){.name = bytes_of("")};
    bool ok = take_until(&m->rest, newline, &line);
    bool crlf = ok && line.size > 0 && line.data[line.size - 1] == '\r';
    while (ok && (ok = take_until(&m->rest, newline, &line)) && bytes_trimmed(line).size > 0)
        read_header(bytes_trimmed(line), out);

    if (!ok || !take_until(&m->rest, bytes_of(m->delimiter), &out->data))
        return error_set(err, ERR_INVALID, "the multipart body ends early, with no last boundary");
    out->data.size -= crlf && out->data.size > 0 && out->data.data[out->data.size - 1] == '\r';
    return true;
}

/* Browsers and curl write a quote as %22; Go and older libraries put a backslash before it. */
static void put_unquoted(buffer *out, bytes name) {
    for (; name.size > 0; name = bytes_after(name, 1)) {
        bool is_quote = bytes_start_with(name, bytes_of("%22"));
        bool is_escape =
            bytes_start_with(name, bytes_of("\\\"")) || bytes_start_with(name, bytes_of("\\\\"));
        name = bytes_after(name, is_quote ? 2 : is_escape);
        buffer_putc(out, (char)(is_quote ? '"' : *name.data));
    }
}

void form_part_put_name(buffer *out, const form_part *part, size_t limit) {
    bytes name = part->file_name.size > 0 ? part->file_name : part->name, skipped;
    /* RFC 8187: charset'language'name, where a byte takes up to three. */
    bool is_encoded = part->has_encoded_name && take_until(&name, bytes_of("'"), &skipped) &&
                      take_until(&name, bytes_of("'"), &skipped);
    size_t start = out->size;
    name.size = strnlen(name.data, MIN(name.size, 3 * limit));
    if (is_encoded)
        url_decode(out, name);
    else
        put_unquoted(out, name);
    out->size = MIN(out->size, start + limit);
}
