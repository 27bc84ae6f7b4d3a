#include "image/encode_png.h"

#include <libdeflate.h>
#include <stdlib.h>

#include "image/memory.h"
#include "image/vector.h"

enum { DEFLATE_LEVEL = 1, FILTER_UP = 2, PNG_GREY = 0, PNG_RGBA = 6 };

enum {
    CHUNK_FRAME = 12, /* a length and a type before the data, and a checksum after it */
    HEADER_SIZE = 13,
    /* A chunk can't reach 2 GiB. Splitting far sooner costs nothing, and is then no rare case. */
    MAX_CHUNK = 1 << 20,
};

static const char signature[8] = {'\x89', 'P', 'N', 'G', '\r', '\n', '\x1a', '\n'};

/* A scanline is a byte that names the filter, then the filtered row. */
static size_t scanlines_size(const image *canvas) {
    return (1 + image_row_size(canvas)) * canvas->height;
}

VECTORISED static void filter_up(const uint8_t *row, const uint8_t *above, size_t size,
                                 uint8_t *restrict scanline) {
    scanline[0] = FILTER_UP;
    for (size_t x = 0; x < size; x++)
        scanline[1 + x] = (uint8_t)(row[x] - above[x]);
}

/* Scanline y starts y bytes later than row y did, so it overwrites no row above it. */
static bool paint_scanlines(image *canvas, row_painter *paint, void *context, error *err) {
    uint8_t *grown = memory_resize(canvas->pixels, scanlines_size(canvas), err);
    if (!grown) return false;
    canvas->pixels = grown;

    size_t size = image_row_size(canvas);
    uint8_t *rows[2] = {xmalloc(size), xmalloc(size)};
    paint(context, canvas->height - 1, rows[(canvas->height - 1) % 2]);
    for (uint32_t y = canvas->height; y-- > 0;) {
        uint8_t *above = rows[(y + 1) % 2];
        if (y > 0)
            paint(context, y - 1, above);
        else
            memset(above, 0, size);
        filter_up(rows[y % 2], above, size, canvas->pixels + y * (1 + size));
    }
    free(rows[0]);
    free(rows[1]);
    return true;
}

/* buffer_reserve() would end the process if the memory is not there. */
static bool reserve(buffer *b, size_t more, error *err) {
    if (b->capacity - b->size >= more) return true;
    char *grown = memory_resize(b->data, b->size + more, err);
    if (!grown) return false;
    *b = (buffer){grown, b->size, b->size + more};
    return true;
}

static void put_u32(buffer *out, uint32_t value) {
    buffer_append(out, (uint8_t[]){value >> 24, value >> 16, value >> 8, value}, 4);
}

/* Writes a chunk's length and type. Its `size` bytes of data and close_chunk() must follow. */
static size_t open_chunk(buffer *out, const char *type, size_t size) {
    put_u32(out, (uint32_t)size);
    size_t opened = out->size;
    buffer_puts(out, type);
    return opened;
}

static void close_chunk(buffer *out, size_t opened) {
    put_u32(out, libdeflate_crc32(0, out->data + opened, out->size - opened));
}

static void put_header(buffer *out, const image *canvas) {
    buffer_append(out, signature, sizeof signature);
    size_t opened = open_chunk(out, "IHDR", HEADER_SIZE);
    put_u32(out, canvas->width);
    put_u32(out, canvas->height);
    /* The depth, the colour type, and the plain kinds of compression, filtering and interlace. */
    buffer_append(out, (uint8_t[]){8, canvas->channels == 1 ? PNG_GREY : PNG_RGBA, 0, 0, 0}, 5);
    close_chunk(out, opened);
}

/* `stream` lies in the spare room of `out`, far enough ahead that no frame catches up with it. */
static void put_data(buffer *out, bytes stream) {
    while (stream.size > 0) {
        size_t size = MIN(stream.size, MAX_CHUNK), opened = open_chunk(out, "IDAT", size);
        memmove(out->data + out->size, stream.data, size);
        out->size += size;
        close_chunk(out, opened);
        stream = bytes_after(stream, size);
    }
}

static bool put_file(buffer *out, const image *canvas, struct libdeflate_compressor *deflater,
                     error *err) {
    size_t size = scanlines_size(canvas), bound = libdeflate_zlib_compress_bound(deflater, size);
    size_t chunks = 1 + (bound / MAX_CHUNK + 1) + 1;
    size_t framing = sizeof signature + HEADER_SIZE + chunks * CHUNK_FRAME;
    if (!reserve(out, framing + bound, err)) return false;

    char *stream = out->data + out->size + framing;
    size_t stream_size = libdeflate_zlib_compress(deflater, canvas->pixels, size, stream, bound);
    put_header(out, canvas);
    put_data(out, (bytes){stream, stream_size});
    close_chunk(out, open_chunk(out, "IEND", 0));
    return true;
}

bool encode_png(image *canvas, row_painter *paint, void *context, buffer *out, error *err) {
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(DEFLATE_LEVEL);
    if (!deflater) return memory_ran_out(err);
    bool ok = paint_scanlines(canvas, paint, context, err) && put_file(out, canvas, deflater, err);
    libdeflate_free_compressor(deflater);
    return ok;
}
