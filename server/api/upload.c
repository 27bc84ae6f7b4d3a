#include "server/api/upload.h"

#include <stdlib.h>

#include "base/json_read.h"
#include "config/photo_options.h"
#include "image/decode.h"
#include "server/http/urlencoded.h"
#include "server/protocol/file_text.h"

enum { LONGEST_NAME = 255, LONGEST_FIELD = 256, LONGEST_OPTION = 4096 };
enum { MOST_FIELDS = 4096, MOST_KEPT_FIELDS = 64 };

/* How sure it is that a part is meant as a photo. Only the surest kind in a body counts. */
typedef enum evidence {
    IS_LONG,       /* so is a note, or a token */
    HAS_IMAGE_KEY, /* but "file" may be only the name of what "image" holds */
    HOLDS_IMAGE,
    IS_FILE,
} evidence;

typedef struct candidate {
    form_part part;
    evidence evidence;
} candidate;

typedef struct reader {
    photo_upload *out;
    buffer candidates;
    size_t field_count;
    bool is_json, has_unfilled_input, has_text, has_photo;
} reader;

/* Forms number a list's members as "images[]" or "images[2]". */
static bytes list_name(bytes key) {
    const char *bracket = memchr(key.data, '[', key.size);
    return (bytes){key.data, bracket ? (size_t)(bracket - key.data) : key.size};
}

static bool is_image_key(bytes key) {
    static const char *const keys[] = {"image", "images",       "file",   "files",
                                       "data",  "image_base64", "base64", "b64"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (bytes_are(list_name(key), keys[i])) return true;
    return false;
}

static evidence evidence_for(const form_part *part) {
    if (part->is_file) return IS_FILE;
    if (image_is_recognised(part->data) || file_text_holds_image(part->data)) return HOLDS_IMAGE;
    return is_image_key(part->name) ? HAS_IMAGE_KEY : IS_LONG;
}

static void add_classes(pair_list *fields, bytes more) {
    const char *earlier = pairs_find(fields, bytes_of("classes"));
    buffer all = {0};
    if (earlier) buffer_printf(&all, "%s,", earlier);
    if (all.size <= LONGEST_OPTION) {
        buffer_append(&all, more.data, more.size);
        pairs_set(fields, bytes_of("classes"), buffer_view(&all));
    }
    buffer_free(&all);
}

void upload_add_field(photo_upload *u, bytes name, bytes value) {
    if (value.size == 0) return;
    const char *earlier = pairs_find(&u->fields, name);
    bool is_option = photo_option_exists(name) || bytes_are(name, "model");
    if (bytes_are(list_name(name), "classes")) {
        add_classes(&u->fields, value);
    } else if (is_option || (u->fields.count < MOST_KEPT_FIELDS && name.size <= LONGEST_NAME &&
                             !memchr(name.data, '\0', name.size))) {
        if (is_option && earlier && !bytes_are(value, earlier)) ignored_add(&u->ignored, name);
        pairs_set(&u->fields, name, value);
    } else {
        ignored_add(&u->ignored, name);
    }
}

static bool take_field(reader *r, bytes name, bytes value, error *err) {
    if (value.size > LONGEST_OPTION)
        return error_set(err, ERR_INVALID, "'%.*s' is over the limit of %d bytes for an option",
                         BYTES_ARG(name), LONGEST_OPTION);
    upload_add_field(r->out, name, value);
    return true;
}

static bool take_part(reader *r, form_part part, error *err) {
    if (++r->field_count > MOST_FIELDS)
        return error_set(err, ERR_TOO_LARGE, "a request may hold up to %d fields", MOST_FIELDS);
    candidate c = {part, evidence_for(&part)};
    r->has_text |= bytes_are(part.name, "text");
    r->has_photo |= c.evidence > IS_LONG;
    if (c.evidence == IS_LONG &&
        (part.data.size <= LONGEST_FIELD || photo_option_exists(part.name)))
        return take_field(r, part.name, part.data, err);
    /* A browser sends these too. */
    if (part.data.size == 0 && part.file_name.size == 0) {
        r->has_unfilled_input = true;
        return true;
    }
    if (r->candidates.size / sizeof c == MOST_PHOTOS)
        return error_set(err, ERR_TOO_LARGE, "a request may hold up to %d files", MOST_PHOTOS);
    buffer_append(&r->candidates, &c, sizeof c);
    return true;
}

static bool read_multipart(reader *r, bytes body, const char *content_type, error *err) {
    multipart form;
    form_part part;
    bool ok = multipart_open(&form, content_type, body, err);
    while (ok && multipart_has_more(&form))
        ok = multipart_next(&form, &part, err) && take_part(r, part, err);
    return ok;
}

static bool read_urlencoded(reader *r, bytes body, error *err) {
    for (form_part part; urlencoded_next(&body, &part);)
        if (!take_part(r, part, err)) return false;
    return true;
}

static void read_value(reader *r, json_reader *json, bytes key) {
    char first = json_peek(json);
    form_part part = {.name = key, .data = {.data = json->at}};
    if (first == '"')
        json_read_string(json, "a value", &part.data);
    else if (is_image_key(key))
        json_fail_type(json, "the image", "a string in base64");
    else if (json_skip(json))
        part.data.size = (size_t)(json->at - part.data.data);
    if (!json->failed && !take_part(r, part, json->err)) json_abandon(json);
}

static bool read_json(reader *r, buffer *body, error *err) {
    json_reader json = json_reader_start(body->data, body->size, err);
    bytes key;
    for (bool fresh = json_open_object(&json, "the request"); json_next_key(&json, &fresh, &key);) {
        if (is_image_key(key) && json_peek(&json) == '[') {
            for (bool first = json_open_array(&json, "a list"); json_next_element(&json, &first);)
                read_value(r, &json, key);
        } else {
            read_value(r, &json, key);
        }
    }
    return json_reader_finish(&json);
}

static bool looks_like_json(buffer *body) {
    error ignored;
    json_reader r = json_reader_start(body->data, body->size, &ignored);
    return json_peek(&r) == '{' || json_is_utf16(&r);
}

/* A file's name, or else its field's. The caller frees it. */
static char *name_of(const form_part *part) {
    buffer name = {0};
    form_part_put_name(&name, part, LONGEST_NAME);
    return buffer_text(&name);
}

static void add_file(reader *r, const form_part *part) {
    photo_file *file = &r->out->files[r->out->file_count++];
    *file = (photo_file){.name = name_of(part), .data = part->data};
    error err;
    if ((r->is_json || is_file_text(file->data)) &&
        !file_text_decode(file->data, (char *)file->data.data, &file->data, &err))
        file->fault = xstrdup(err.text);
}

static const candidate *surest_of(const candidate *all, size_t count) {
    const candidate *best = all;
    for (const candidate *c = all; c < all + count; c++)
        if (c->evidence != best->evidence ? c->evidence > best->evidence
                                          : c->part.data.size > best->part.data.size)
            best = c;
    return best;
}

/* What is in one list with a photo is meant as one, however bad it is. */
static bool is_photo(const candidate *c, const candidate *surest) {
    if (c == surest || (c->evidence == surest->evidence && c->evidence >= HOLDS_IMAGE)) return true;
    return surest->evidence < IS_FILE &&
           bytes_equal(list_name(c->part.name), list_name(surest->part.name));
}

static bool names_url(const photo_upload *u) {
    return pairs_find(&u->fields, bytes_of("url")) || pairs_find(&u->fields, bytes_of("image_url"));
}

static bool choose_files(reader *r, error *err) {
    const candidate *all = (const candidate *)r->candidates.data;
    size_t count = r->candidates.size / sizeof *all;
    if (count == 0)
        return error_set(err, ERR_INVALID, "%s",
                         names_url(r->out) ? NEVER_FETCHES
                         : r->has_unfilled_input
                             ? "the image is empty; send a JPEG, PNG or WebP file"
                         : r->is_json ? "the JSON has no \"image\", in base64 or as a data URL"
                                      : "the form holds no file, nor an image in base64");
    const candidate *surest = surest_of(all, count);
    r->out->files = xcalloc(count, sizeof *r->out->files);
    for (const candidate *c = all; c < all + count; c++) {
        if (is_photo(c, surest))
            add_file(r, &c->part);
        else
            ignored_add(&r->out->ignored, c->part.name);
    }
    return true;
}

static bool take_whole(reader *r, bytes body, error *err) {
    if (names_url(r->out)) return error_set(err, ERR_INVALID, NEVER_FETCHES);
    r->out->files = xcalloc(1, sizeof *r->out->files);
    add_file(r, &(form_part){.name = bytes_of(""), .data = body});
    return true;
}

bool upload_read(buffer *body, const char *content_type, photo_upload *out, error *err) {
    bool is_parted = is_multipart(content_type);
    reader r = {.out = out, .is_json = !is_parted && looks_like_json(body)};
    bytes whole = buffer_view(body);
    if (!is_parted && !r.is_json && !is_urlencoded(whole)) return take_whole(&r, whole, err);

    bool ok = (is_parted   ? read_multipart(&r, whole, content_type, err)
               : r.is_json ? read_json(&r, body, err)
                           : read_urlencoded(&r, whole, err)) &&
              choose_files(&r, err);
    out->is_text = r.has_text && !r.has_photo;
    buffer_free(&r.candidates);
    return ok;
}

void upload_free(photo_upload *u) {
    for (size_t i = 0; i < u->file_count; i++) {
        free(u->files[i].name);
        free(u->files[i].fault);
    }
    free(u->files);
    pairs_free(&u->fields);
    ignored_free(&u->ignored);
}
