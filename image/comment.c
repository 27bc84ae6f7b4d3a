#include "image/comment.h"

#include <assert.h>
#include <libdeflate.h>
#include <stdio.h>
#include <webp/decode.h>

#include "image/memory.h"

/* A PNG has it in a tEXt chunk after IHDR, a JPEG in a COM segment after JFIF's, and a WebP in a
 * chunk of inferd's own after VP8X. Each is this far into the file. */
enum { PNG_PLACE = 33, JPEG_PLACE = 20, WEBP_PLACE = 30, RIFF_HEADER = 12 };
enum { CHECKSUM_DIGITS = 8, PNG_COLOUR_TYPE = 25, PNG_RGBA = 6, VP8X_ALPHA = 0x10 };

#define PNG_OPENING ((bytes){"tEXtComment", sizeof "tEXtComment"})
#define JPEG_OPENING "\xff\xfe"
#define WEBP_OPENING "infd"

typedef struct checksum {
    char text[CHECKSUM_DIGITS + 1];
} checksum;

static checksum checksum_of(bytes data) {
    checksum sum;
    snprintf(sum.text, sizeof sum.text, "%08x", libdeflate_crc32(0, data.data, data.size));
    return sum;
}

static bool has_at(bytes file, size_t at, const char *text) {
    return file.size >= at && bytes_start_with(bytes_after(file, at), bytes_of(text));
}

static bool is_png(bytes file) {
    return has_at(file, 0, "\x89PNG");
}

static bool is_jpeg(bytes file) {
    return has_at(file, 0, "\xff\xd8\xff\xe0");
}

static bool is_webp(bytes file) {
    return has_at(file, 0, "RIFF") && has_at(file, 8, "WEBP");
}

/* Only WebP's extended format, which VP8X opens, may have other chunks than the picture's. */
static bool is_extended(bytes file) {
    return has_at(file, RIFF_HEADER, "VP8X");
}

static void put_big_endian(buffer *out, size_t value, size_t width) {
    while (width-- > 0)
        buffer_putc(out, (char)(value >> 8 * width));
}

static void put_little_endian(buffer *out, size_t value, size_t width) {
    for (size_t i = 0; i < width; i++)
        buffer_putc(out, (char)(value >> 8 * i));
}

static void frame_for_png(buffer *out, bytes text) {
    put_big_endian(out, PNG_OPENING.size - 4 + text.size, 4);
    buffer_append(out, PNG_OPENING.data, PNG_OPENING.size);
    buffer_append(out, text.data, text.size);
    put_big_endian(out, libdeflate_crc32(0, out->data + 4, out->size - 4), 4);
}

static void frame_for_jpeg(buffer *out, bytes text) {
    buffer_puts(out, JPEG_OPENING);
    put_big_endian(out, 2 + text.size, 2);
    buffer_append(out, text.data, text.size);
}

static void frame_for_webp(buffer *out, bytes text, bytes file) {
    WebPBitstreamFeatures picture = {0};
    if (!is_extended(file)) {
        WebPGetFeatures((const uint8_t *)file.data, file.size, &picture);
        buffer_puts(out, "VP8X");
        put_little_endian(out, 10, 4);
        put_little_endian(out, picture.has_alpha ? VP8X_ALPHA : 0, 4);
        put_little_endian(out, (size_t)picture.width - 1, 3);
        put_little_endian(out, (size_t)picture.height - 1, 3);
    }
    buffer_puts(out, WEBP_OPENING);
    put_little_endian(out, text.size, 4);
    buffer_append(out, text.data, text.size);
    if (text.size % 2) buffer_putc(out, '\0');
}

static bool insert(buffer *file, size_t at, bytes piece, error *err) {
    if (!memory_reserve(file, piece.size, err)) return false;
    memmove(file->data + at + piece.size, file->data + at, file->size - at);
    memcpy(file->data + at, piece.data, piece.size);
    file->size += piece.size;
    if (is_webp(buffer_view(file)))
        for (size_t i = 0; i < 4; i++)
            file->data[4 + i] = (char)((file->size - 8) >> 8 * i);
    return true;
}

bool comment_add(buffer *file, bytes text, error *err) {
    assert(text.size <= LONGEST_COMMENT);
    bytes whole = buffer_view(file);
    size_t at = is_png(whole)        ? PNG_PLACE
                : is_jpeg(whole)     ? JPEG_PLACE
                : is_extended(whole) ? WEBP_PLACE
                                     : RIFF_HEADER;
    buffer line = {0}, framed = {0};
    buffer_append(&line, text.data, text.size);
    buffer_printf(&line, " %s", checksum_of(bytes_after(whole, at)).text);
    if (is_png(whole))
        frame_for_png(&framed, buffer_view(&line));
    else if (is_jpeg(whole))
        frame_for_jpeg(&framed, buffer_view(&line));
    else
        frame_for_webp(&framed, buffer_view(&line), whole);
    bool ok = insert(file, at, buffer_view(&framed), err);
    buffer_free(&line);
    buffer_free(&framed);
    return ok;
}

/* Only two bytes of a length are read, since a comment's never needs more. */
static bool find_line(bytes file, bytes *line, bytes *rest) {
    const uint8_t *b = (const uint8_t *)file.data;
    size_t start, size, after = 0;
    if (is_png(file) && has_at(file, PNG_PLACE + 4, PNG_OPENING.data)) {
        start = PNG_PLACE + 4 + PNG_OPENING.size;
        size = (size_t)(b[PNG_PLACE + 2] << 8 | b[PNG_PLACE + 3]) + 4 - PNG_OPENING.size;
        after = 4;
    } else if (is_jpeg(file) && has_at(file, JPEG_PLACE, JPEG_OPENING) &&
               file.size > JPEG_PLACE + 4) {
        start = JPEG_PLACE + 4;
        size = (size_t)(b[JPEG_PLACE + 2] << 8 | b[JPEG_PLACE + 3]) - 2;
    } else if (is_webp(file) && is_extended(file) && has_at(file, WEBP_PLACE, WEBP_OPENING) &&
               file.size > WEBP_PLACE + 8) {
        start = WEBP_PLACE + 8;
        size = (size_t)(b[WEBP_PLACE + 4] | b[WEBP_PLACE + 5] << 8);
        after = size % 2;
    } else {
        return false;
    }
    if (size <= CHECKSUM_DIGITS || size > LONGEST_COMMENT + 1 + CHECKSUM_DIGITS ||
        start + size + after > file.size)
        return false;
    *line = (bytes){file.data + start, size};
    *rest = bytes_after(file, start + size + after);
    return true;
}

bool comment_find(bytes file, bytes *out) {
    bytes rest;
    if (!find_line(file, out, &rest)) return false;
    out->size -= 1 + CHECKSUM_DIGITS;
    return true;
}

bool comment_is_intact(bytes file) {
    bytes line, rest;
    return find_line(file, &line, &rest) &&
           bytes_are(bytes_after(line, line.size - CHECKSUM_DIGITS), checksum_of(rest).text);
}

bool comment_is_bare_cutout(bytes file) {
    if (is_png(file))
        return has_at(file, PNG_PLACE + 4, "IDAT") && file.data[PNG_COLOUR_TYPE] == PNG_RGBA;
    if (is_jpeg(file)) return has_at(file, JPEG_PLACE, "\xff\xdb");
    /* With VP8X, alpha is the only extra. */
    return is_webp(file) && (!is_extended(file) || has_at(file, WEBP_PLACE, "ALPH"));
}
