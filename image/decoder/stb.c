/* BMP and GIF, through stb_image. It takes whatever is missing for zeros, so the file is fed
 * through callbacks, which notice when it asks for more than there is. */
#include <stb_image.h>
#include <stdlib.h>

#include "image/decoder/reader.h"
#include "image/memory.h"

typedef struct source {
    bytes rest;
    bool hit_end;
} source;

static int on_read(void *context, char *to, int wanted) {
    source *s = context;
    size_t size = MIN((size_t)wanted, s->rest.size);
    if (size == 0) s->hit_end = true;
    memcpy(to, s->rest.data, size);
    s->rest = bytes_after(s->rest, size);
    return (int)size;
}

static void on_skip(void *context, int count) {
    source *s = context;
    s->rest = bytes_after(s->rest, MIN((size_t)count, s->rest.size));
}

static int on_eof(void *context) {
    return ((const source *)context)->rest.size == 0;
}

static const stbi_io_callbacks callbacks = {on_read, on_skip, on_eof};

static uint32_t number_at(bytes file, size_t at, size_t size) {
    uint32_t number = 0;
    if (at + size <= file.size) memcpy(&number, file.data + at, size);
    return number;
}

static bool is_compressed_bmp(bytes file) {
    enum { HEADER_SIZE_AT = 14, COMPRESSION_AT = 30, OLDEST_HEADER = 12, PLAIN = 0, MASKED = 3 };
    uint32_t compression = number_at(file, COMPRESSION_AT, 4);
    return file.data[0] == 'B' && number_at(file, HEADER_SIZE_AT, 4) != OLDEST_HEADER &&
           compression != PLAIN && compression != MASKED;
}

static bool explain(const reading *r, const source *s, error *err) {
    const char *cause = stbi_failure_reason();
    if (s->hit_end) return format_truncated(r->format, err);
    if (is_compressed_bmp(r->file))
        return error_set(err, ERR_UNSUPPORTED,
                         "a compressed BMP is not supported; send a plain BMP or a PNG");
    if (cause && strcmp(cause, "outofmem") == 0) return memory_ran_out(err);
    if (cause && strcmp(cause, "too large") == 0)
        return error_set(err, ERR_TOO_LARGE, "the %s image is too large to decode; send a PNG",
                         r->format->name);
    return format_damaged(r->format, cause && *cause ? cause : "it makes no sense", err);
}

static bool open_file(reading *r, error *err) {
    source s = {.rest = r->file};
    int width, height;
    if (!stbi_info_from_callbacks(&callbacks, &s, &width, &height, &(int){0}) || s.hit_end)
        return explain(r, &s, err);
    /* A BMP that is stored from the top down has a negative height. */
    r->picture = (image){(uint32_t)width, (uint32_t)labs(height), 4, NULL};
    return true;
}

static bool decode(reading *r, error *err) {
    source s = {.rest = r->file};
    int width, height;
    uint8_t *pixels = stbi_load_from_callbacks(&callbacks, &s, &width, &height, &(int){0}, 4);
    if (!pixels || s.hit_end) return explain(r, &s, err);
    r->picture = (image){(uint32_t)width, (uint32_t)height, 4, pixels};
    return true;
}

const reader reader_stb = {.open = open_file, .decode = decode};
