#include "server/api/upload.h"

#include <ctype.h>
#include <strings.h>

#include "base/base64.h"
#include "base/json_read.h"
#include "server/http/multipart.h"

/* A longer field is the file, from a client that gave it no file name. */
enum { LONGEST_FIELD = 256, MOST_FIELDS = 64, TEXT_SAMPLE = 48 };

static bool is_url(bytes text) {
    return text.size > 8 && (strncasecmp(text.data, "http://", 7) == 0 ||
                             strncasecmp(text.data, "https://", 8) == 0);
}

bool upload_is_text(bytes data) {
    if (is_url(data) || bytes_start_with(data, bytes_of("data:"))) return true;
    for (size_t i = 0; i < MIN(data.size, TEXT_SAMPLE); i++)
        if (!isalnum((unsigned char)data.data[i]) && !memchr("+/-_", data.data[i], 4)) return false;
    return data.size >= TEXT_SAMPLE;
}

bool upload_decode_text(bytes text, char *out, bytes *file, error *err) {
    if (is_url(text)) return error_set(err, ERR_INVALID, NEVER_FETCHES);
    if (bytes_start_with(text, bytes_of("data:"))) {
        const char *mark = memmem(text.data, MIN(text.size, LONGEST_FIELD), ";base64,", 8);
        if (!mark) return error_set(err, ERR_INVALID, "a data URL must be in base64");
        text = bytes_after(text, (size_t)(mark + 8 - text.data));
    }
    file->data = out;
    return base64_decode(text, out, &file->size) ||
           error_set(err, ERR_INVALID, "the data is not an image, nor one in base64");
}

static void add_field(pair_list *fields, bytes name, bytes value) {
    if (fields->count < MOST_FIELDS) pairs_set(fields, name, value);
}

static bool is_image_key(bytes key) {
    static const char *const keys[] = {"image", "file", "data", "image_base64", "base64", "b64"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (bytes_are(key, keys[i])) return true;
    return false;
}

/* The first file, or else the longest field. A browser sends an empty file for an unfilled input.
 */
static bool is_likelier(const form_part *part, const form_part *best) {
    if (best->data.size == 0) return true;
    return !best->is_file && part->data.size > (part->is_file ? 0 : best->data.size);
}

static bool read_form(bytes body, const char *content_type, pair_list *fields, bytes *file,
                      error *err) {
    multipart form;
    form_part part, best = {0};
    if (!multipart_open(&form, content_type, body, err)) return false;
    while (multipart_has_more(&form)) {
        if (!multipart_next(&form, &part, err)) return false;
        if (!part.is_file && part.data.size <= LONGEST_FIELD && !is_image_key(part.name))
            add_field(fields, part.name, part.data);
        else if (is_likelier(&part, &best))
            best = part;
    }
    *file = best.data;
    return true;
}

static void read_member(json_reader *r, bytes key, pair_list *fields, bytes *file) {
    char first = json_peek(r);
    bytes value = {.data = r->at};
    if (first == '"')
        json_read_string(r, "a value", &value);
    else if (is_image_key(key))
        json_fail_type(r, "the image", "a string in base64");
    else if (json_skip(r))
        value.size = (size_t)(r->at - value.data);

    bool holds_file = bytes_start_with(value, bytes_of("data:image/")) ||
                      (value.size > LONGEST_FIELD && upload_is_text(value));
    if (is_image_key(key) || holds_file) {
        /* The longest, because "file" may be only the name of what "image" holds. */
        if (value.size >= file->size) *file = value;
    } else if (value.size <= LONGEST_FIELD) {
        add_field(fields, key, value);
    }
}

static bool read_json(buffer *body, pair_list *fields, bytes *file, error *err) {
    json_reader r = json_reader_start(body->data, body->size, err);
    bytes key;
    for (bool fresh = json_open_object(&r, "the request"); json_next_key(&r, &fresh, &key);)
        read_member(&r, key, fields, file);
    return json_reader_finish(&r) &&
           (!file->data || upload_decode_text(*file, (char *)file->data, file, err));
}

static bool looks_like_json(buffer *body) {
    error ignored;
    json_reader r = json_reader_start(body->data, body->size, &ignored);
    return json_peek(&r) == '{' || json_is_utf16(&r);
}

bool upload_read(buffer *body, const char *content_type, pair_list *fields, bytes *file,
                 error *err) {
    bool is_form = is_multipart(content_type), is_json = !is_form && looks_like_json(body);
    *file = is_form || is_json ? (bytes){0} : buffer_view(body);
    if (is_form ? !read_form(buffer_view(body), content_type, fields, file, err)
                : is_json && !read_json(body, fields, file, err))
        return false;

    bool names_url = pairs_find(fields, bytes_of("url")) ||
                     pairs_find(fields, bytes_of("image_url")) ||
                     (body->size > 4 && strncmp(body->data, "url=", 4) == 0);
    if (names_url && (file->size == 0 || (!is_form && !is_json)))
        return error_set(err, ERR_INVALID, NEVER_FETCHES);
    if (!file->data)
        return error_set(err, ERR_INVALID,
                         is_form ? "the multipart body holds no file"
                                 : "the JSON has no \"image\", in base64 or as a data URL");
    return is_json || !upload_is_text(*file) ||
           upload_decode_text(*file, (char *)file->data, file, err);
}
