/* PNG, written for speed. A strip of rows is painted, filtered and deflated while it is in the
 * cache, and becomes one chunk. Strips share nothing, so threads can take them in turn. */
#include <libdeflate.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "image/deflate.h"
#include "image/encoder.h"
#include "image/memory.h"
#include "image/parallel.h"
#include "image/vector.h"

enum { FILTER_PAETH = 4, PNG_GREY = 0, PNG_RGB = 2, PNG_INDEXED = 3, PNG_RGBA = 6 };

enum {
    CHUNK_FRAME = 12, /* a length and a type before the data, and a checksum after it */
    STRIP_SIZE = 512 << 10,
    SMALL_CHUNKS = 1024, /* room for all that comes before the strips, or after them */
    MARGIN = 16,         /* zeros before a row, which its first pixel takes for its neighbours */
};

typedef struct strip {
    buffer chunk; /* empty until it is ready, and once it is in the file */
    uint32_t checksum;
    size_t size;
} strip;

typedef struct writer {
    const encode_order *order;
    size_t pixel_size, row_size, strip_rows, strip_count;

    pthread_mutex_t lock; /* guards the rest */
    strip *strips;
    size_t written;
    uint32_t checksum;
    buffer *out;
    bool out_of_memory;
} writer;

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

static void put_chunk(buffer *out, const char *type, bytes data) {
    size_t opened = open_chunk(out, type, data.size);
    buffer_append(out, data.data, data.size);
    close_chunk(out, opened);
}

static void put_density(buffer *out, image_density density) {
    size_t opened = open_chunk(out, "pHYs", 9);
    put_u32(out, (uint32_t)lround(density.x / METRES_PER_INCH));
    put_u32(out, (uint32_t)lround(density.y / METRES_PER_INCH));
    buffer_putc(out, 1); /* a metre */
    close_chunk(out, opened);
}

static void put_start(buffer *out, const encode_order *order) {
    bool indexed = order->channels == 1 && order->palette.size > 0;
    static const uint8_t by_channels[] = {[1] = PNG_GREY, [3] = PNG_RGB, [4] = PNG_RGBA};
    uint8_t colours = indexed ? PNG_INDEXED : by_channels[order->channels];
    buffer_puts(out, "\x89PNG\r\n\x1a\n");
    size_t opened = open_chunk(out, "IHDR", 13);
    put_u32(out, order->size.width);
    put_u32(out, order->size.height);
    /* The depth, the colour type, and the plain kinds of compression, filtering and interlace. */
    buffer_append(out, (uint8_t[]){order->is_deep ? 16 : 8, colours, 0, 0, 0}, 5);
    close_chunk(out, opened);
    if (indexed) put_chunk(out, "PLTE", order->palette);
    if (density_is_known(order->density)) put_density(out, order->density);
    put_chunk(out, "IDAT", DEFLATE_START);
}

static void put_end(buffer *out, uint32_t checksum) {
    size_t opened = open_chunk(out, "IDAT", DEFLATE_END.size + sizeof checksum);
    buffer_append(out, DEFLATE_END.data, DEFLATE_END.size);
    put_u32(out, checksum);
    close_chunk(out, opened);
    put_chunk(out, "IEND", (bytes){0});
}

static inline uint8_t gap(uint8_t a, uint8_t b) {
    uint8_t high = MAX(a, b), low = MIN(a, b);
    return (uint8_t)(high - low);
}

/* Paeth's predictor, rearranged to need no more than a byte. Where left and up lie on the same side
 * of the corner, the corner is the worst guess; otherwise it misses by their gaps' difference. */
static inline uint8_t predict(uint8_t left, uint8_t up, uint8_t corner) {
    uint8_t left_miss = gap(up, corner), up_miss = gap(left, corner);
    uint8_t same_side = (uint8_t)-((left >= corner) == (up >= corner));
    uint8_t corner_miss = gap(left_miss, up_miss) | same_side;
    uint8_t nearer = left_miss <= up_miss ? left : up, miss = MIN(left_miss, up_miss);
    return miss <= corner_miss ? nearer : corner;
}

VECTORISED static void filter_row(const uint8_t *row, const uint8_t *above, size_t size,
                                  size_t pixel_size, uint8_t *restrict scanline) {
    const uint8_t *left = row - pixel_size, *corner = above - pixel_size;
    scanline[0] = FILTER_PAETH;
    for (size_t x = 0; x < size; x++)
        scanline[1 + x] = (uint8_t)(row[x] - predict(left[x], above[x], corner[x]));
}

static bool paint_scanlines(const writer *w, size_t top, size_t count, uint8_t *to) {
    const encode_order *order = w->order;
    size_t stride = MARGIN + parts_of(w->row_size, MARGIN) * MARGIN;
    uint8_t *both = calloc(2, stride);
    if (!both) return false;
    uint8_t *rows[2] = {both + MARGIN, both + MARGIN + stride};
    if (top > 0) order->paint(order->context, (uint32_t)top - 1, rows[1]);
    for (size_t i = 0; i < count; i++, to += 1 + w->row_size) {
        order->paint(order->context, (uint32_t)(top + i), rows[i % 2]);
        filter_row(rows[i % 2], rows[(i + 1) % 2], w->row_size, w->pixel_size, to);
    }
    free(both);
    return true;
}

static bool pack_strip(const uint8_t *scanlines, uint8_t *room, strip *s) {
    s->checksum = deflate_checksum(scanlines, s->size);
    bytes piece = deflate_piece(scanlines, s->size, room);
    error ignored;
    if (!memory_reserve(&s->chunk, CHUNK_FRAME + piece.size, &ignored)) return false;
    put_chunk(&s->chunk, "IDAT", piece);
    return true;
}

static bool make_strip(const writer *w, size_t index, strip *out) {
    size_t top = index * w->strip_rows, rows = MIN(w->order->size.height - top, w->strip_rows);
    out->size = rows * (1 + w->row_size);
    uint8_t *room = malloc(deflate_room(out->size) + out->size);
    if (!room) return false;

    uint8_t *scanlines = room + deflate_room(out->size);
    bool ok = paint_scanlines(w, top, rows, scanlines) && pack_strip(scanlines, room, out);
    free(room);
    return ok;
}

/* Moves the strips whose turn has come into the file. */
static bool write_ready_strips(writer *w) {
    for (; w->written < w->strip_count && w->strips[w->written].chunk.size; w->written++) {
        strip *s = &w->strips[w->written];
        error ignored;
        if (!memory_reserve(w->out, s->chunk.size + SMALL_CHUNKS, &ignored)) return false;
        buffer_append(w->out, s->chunk.data, s->chunk.size);
        buffer_free(&s->chunk);
        w->checksum = deflate_join_checksums(w->checksum, s->checksum, s->size);
    }
    return true;
}

static void do_strip(void *context, size_t index) {
    writer *w = context;
    strip s = {0};
    bool made = make_strip(w, index, &s);
    pthread_mutex_lock(&w->lock);
    w->strips[index] = s;
    if (!made || !write_ready_strips(w)) w->out_of_memory = true;
    pthread_mutex_unlock(&w->lock);
}

static bool encode_png(const encode_order *order, buffer *out, error *err) {
    size_t pixel_size = (size_t)order->channels << order->is_deep;
    writer w = {.order = order,
                .pixel_size = pixel_size,
                .row_size = order->size.width * pixel_size,
                .lock = PTHREAD_MUTEX_INITIALIZER,
                .checksum = DEFLATE_EMPTY_CHECKSUM,
                .out = out};
    size_t likely_size = w.row_size * order->size.height / 4;
    if (!memory_reserve(out, SMALL_CHUNKS + likely_size, err)) return false;
    w.strip_rows = parts_of(STRIP_SIZE, w.row_size);
    w.strip_count = parts_of(order->size.height, w.strip_rows);
    w.strips = xcalloc(w.strip_count, sizeof *w.strips);

    put_start(out, order);
    parallel_for(order->threads, w.strip_count, do_strip, &w);
    if (!w.out_of_memory) put_end(out, w.checksum);

    for (size_t i = w.written; i < w.strip_count; i++)
        buffer_free(&w.strips[i].chunk);
    free(w.strips);
    pthread_mutex_destroy(&w.lock);
    return !w.out_of_memory || memory_ran_out(err);
}

const encoder encoder_png = {"PNG", "image/png", IMAGE_MAX_SIDE, encode_png};
