/* BMP, from OS/2's first header to Windows' fifth. The distributions have no small library for it
 * but stb_image, which misplaces pixels that do not follow the header at once. */
#include "image/colour.h"
#include "image/decoder/reader.h"

enum { FILE_HEADER = 14, CORE_HEADER = 12, INFO_HEADER = 40, OS2_HEADER = 64, V5_HEADER = 124 };
enum { PLAIN = 0, RUNS_8 = 1, RUNS_4 = 2, MASKS = 3, ALPHA_MASKS = 6 };

typedef struct header {
    bytes file;
    uint32_t size, pixels_at, width, height, bits, compression;
    bool top_down;
    uint32_t masks[4];
    uint8_t palette[256][4];
} header;

/* Little-endian. What lies outside the data reads as 0. */
static uint32_t number_at(bytes data, size_t at, size_t size) {
    uint32_t number = 0;
    if (at + size <= data.size) memcpy(&number, data.data + at, size);
    return number;
}

/* A field of the second header, which may end before it. */
static uint32_t field(const header *h, size_t at, size_t size) {
    return at + size <= h->size ? number_at(h->file, FILE_HEADER + at, size) : 0;
}

static void read_masks(header *h) {
    static const uint32_t of_16[] = {0x7c00, 0x3e0, 0x1f, 0}, of_32[] = {0xff0000, 0xff00, 0xff, 0};
    memcpy(h->masks, h->bits == 16 ? of_16 : of_32, sizeof h->masks);
    /* The fourth byte of a plain pixel is alpha only if a later header has a mask for it. */
    if (h->compression == PLAIN && h->bits == 32) h->masks[3] = field(h, 52, 4) & 0xff000000;
    if (h->compression != MASKS && h->compression != ALPHA_MASKS) return;
    bool has_alpha = h->compression == ALPHA_MASKS || h->size >= INFO_HEADER + sizeof h->masks;
    for (size_t i = 0; i < 3U + has_alpha; i++)
        h->masks[i] = number_at(h->file, FILE_HEADER + INFO_HEADER + i * 4, 4);
}

/* Returns where it ends. */
static size_t read_palette(header *h) {
    size_t at = FILE_HEADER + h->size, step = h->size == CORE_HEADER ? 3 : 4;
    size_t stated = field(h, 32, 4), count = h->bits > 8 ? 0 : stated ? stated : 1U << h->bits;
    for (size_t i = 0; i < COUNT_OF(h->palette); i++) {
        uint32_t bgr = i < count ? number_at(h->file, at + i * step, 3) : 0;
        memcpy(h->palette[i], (uint8_t[]){bgr >> 16, bgr >> 8, bgr, 255}, 4);
    }
    return at + MIN(count, COUNT_OF(h->palette)) * step;
}

static bool is_known_kind(const header *h) {
    switch (h->compression) {
        case PLAIN: return h->bits == 24 || (h->bits > 0 && 32 % h->bits == 0);
        case RUNS_8: return h->bits == 8;
        case RUNS_4: return h->bits == 4;
        case MASKS:
        case ALPHA_MASKS:
            return h->size != OS2_HEADER && h->bits > 8 && h->bits % 8 == 0 && h->bits <= 32;
        default: return false;
    }
}

static bool read_header(const reading *r, header *h, error *err) {
    *h = (header){.file = r->file,
                  .size = number_at(r->file, FILE_HEADER, 4),
                  .pixels_at = number_at(r->file, 10, 4)};
    if (h->size < CORE_HEADER || h->size > V5_HEADER)
        return format_damaged(r->format, "its header is of no known size", err);
    if (r->file.size < FILE_HEADER + h->size) return format_truncated(r->format, err);

    bool is_core = h->size == CORE_HEADER;
    uint32_t height = is_core ? field(h, 6, 2) : field(h, 8, 4);
    h->top_down = height > INT32_MAX;
    h->height = h->top_down ? -height : height;
    h->width = field(h, 4, is_core ? 2 : 4);
    h->bits = field(h, is_core ? 10 : 14, 2);
    h->compression = field(h, 16, 4);
    if (!is_known_kind(h))
        return error_set(err, ERR_UNSUPPORTED,
                         "a BMP of %u bits with compression %u is not supported; send a plain BMP "
                         "or a PNG",
                         h->bits, h->compression);
    read_masks(h);
    size_t palette_end = read_palette(h);
    /* Some writers give no offset, or forget the palette in it. */
    if (h->pixels_at <= FILE_HEADER + h->size)
        h->pixels_at =
            (uint32_t)palette_end + 12 * (h->compression == MASKS && h->size == INFO_HEADER);
    return true;
}

static uint8_t *row_of(const header *h, const image *picture, size_t stored) {
    return image_row(picture, h->top_down ? stored : h->height - 1 - stored);
}

static uint8_t index_at(const char *indices, size_t x, uint32_t bits) {
    return (uint8_t)((uint8_t)indices[x * bits / 8] << x * bits % 8) >> (8 - bits);
}

static uint8_t under_mask(uint32_t pixel, uint32_t mask) {
    if (mask == 0) return 0;
    int shift = __builtin_ctz(mask);
    uint64_t value = (pixel & mask) >> shift, most = mask >> shift;
    return (uint8_t)(most == 255 ? value : value * 255 / most);
}

static void read_row(const header *h, bytes from, uint8_t *to) {
    for (size_t x = 0, size = h->bits / 8; x < h->width; x++, to += 4) {
        if (h->bits <= 8) {
            memcpy(to, h->palette[index_at(from.data, x, h->bits)], 4);
            continue;
        }
        uint32_t pixel = size == 2   ? number_at(from, x * 2, 2)
                         : size == 3 ? number_at(from, x * 3, 3)
                                     : number_at(from, x * 4, 4);
        for (size_t i = 0; i < 4; i++)
            to[i] = under_mask(pixel, h->masks[i]);
    }
}

/* Each returns false if the data ends too soon. */
static bool read_rows(const header *h, bytes data, image *picture) {
    size_t row_bits = (size_t)h->width * h->bits, stride = (row_bits + 31) / 32 * 4;
    if (data.size < stride * (h->height - 1) + (row_bits + 7) / 8) return false;
    for (size_t y = 0; y < h->height; y++)
        read_row(h, bytes_after(data, y * stride), row_of(h, picture, y));
    return true;
}

/* Pairs of bytes: a count and the indices to repeat; or 0 and a command; or 0 and a count of plain
 * indices, which follow. Pixels that are skipped have the first colour. */
static bool read_runs(const header *h, bytes data, image *picture) {
    enum { END_ROW, END_PICTURE, MOVE };
    for (size_t i = 0; i < image_area(picture); i++)
        memcpy(picture->pixels + i * 4, h->palette[0], 4);
    for (size_t x = 0, y = 0, size; y < h->height; data = bytes_after(data, size)) {
        if (data.size < 2) return y + 1 == h->height && x >= h->width;
        size_t repeats = (uint8_t)data.data[0], command = (uint8_t)data.data[1];
        size_t plain = repeats == 0 && command > MOVE ? command : 0;
        size = repeats == 0 && command == MOVE ? 4 : 2 + (plain * h->bits + 15) / 16 * 2;
        if (data.size < size) return false;
        for (size_t i = 0; i < repeats + plain && x < h->width; i++, x++) {
            uint8_t index = plain ? index_at(data.data + 2, i, h->bits)
                                  : index_at(data.data + 1, i % (8 / h->bits), h->bits);
            memcpy(row_of(h, picture, y) + x * 4, h->palette[index], 4);
        }
        if (repeats + plain > 0) continue;
        if (command == END_PICTURE) break;
        x = command == END_ROW ? 0 : x + (uint8_t)data.data[2];
        y += command == END_ROW ? 1 : (uint8_t)data.data[3];
    }
    return true;
}

/* Alpha that is 0 throughout is alpha that the writer left unset. */
static void mend_alpha(image *picture) {
    for (size_t i = 0; i < image_area(picture); i++)
        if (picture->pixels[i * 4 + 3]) return;
    for (size_t i = 0; i < image_area(picture); i++)
        picture->pixels[i * 4 + 3] = 255;
}

static bytes find_profile(const header *h) {
    enum { EMBEDDED = 0x4d424544 };
    size_t at = FILE_HEADER + (size_t)field(h, 112, 4), size = field(h, 116, 4);
    bool has_one = field(h, 56, 4) == EMBEDDED && at + size <= h->file.size;
    return has_one ? (bytes){h->file.data + at, size} : (bytes){0};
}

static bool open_file(reading *r, error *err) {
    header h;
    if (!read_header(r, &h, err)) return false;
    r->picture = (image){h.width, h.height, 4, NULL};
    r->density = density_of(field(&h, 24, 4), field(&h, 28, 4), METRES_PER_INCH);
    return true;
}

static bool decode(reading *r, error *err) {
    header h;
    if (!read_header(r, &h, err) || !image_create(h.width, h.height, 4, &r->picture, err))
        return false;
    bytes data = bytes_after(r->file, MIN(h.pixels_at, r->file.size));
    bool has_runs = h.compression == RUNS_8 || h.compression == RUNS_4;
    if (!(has_runs ? read_runs : read_rows)(&h, data, &r->picture))
        return format_truncated(r->format, err);
    mend_alpha(&r->picture);
    colour_convert_once(COLOUR_RGB, find_profile(&h), &r->picture);
    return true;
}

const reader reader_bmp = {.open = open_file, .decode = decode};
