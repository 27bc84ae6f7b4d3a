/* libtiff can turn most files into RGBA itself, but it multiplies colours by alpha, mixes inks with
 * no regard for their profile, tints Lab, and refuses floats. So the usual kinds are unpacked here.
 */
#include "image/decoder/tiff_pixels.h"

#include <stdlib.h>

#include "image/colour.h"
#include "image/vector.h"

#define BRIGHTEST_HIGHLIGHT 2.0F

typedef struct layout {
    uint16_t photometric, bits, sample_format, samples, planes;
    uint16_t colours; /* the samples before any alpha */
    colour_model model;
    uint16_t *palette[3]; /* only beside alpha, which libtiff would drop */
    bool has_alpha, premultiplied;
    uint32_t block_width, block_height; /* of a tile or a strip */
} layout;

static layout read_layout(TIFF *tiff, tiff_directory tags, const image *picture) {
    layout l = {.photometric = PHOTOMETRIC_MINISBLACK, .block_width = picture->width};
    uint16_t planar = 0, extra_count = 0, *extras = NULL;
    TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &l.photometric);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &l.bits);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &l.sample_format);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &l.samples);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &planar);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    if (TIFFIsTiled(tiff)) {
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &l.block_width);
        TIFFGetField(tiff, TIFFTAG_TILELENGTH, &l.block_height);
    } else {
        TIFFGetFieldDefaulted(tiff, TIFFTAG_ROWSPERSTRIP, &l.block_height);
        l.block_height = MIN(l.block_height, picture->height);
    }

    l.planes = planar == PLANARCONFIG_SEPARATE ? l.samples : 1;
    bool is_lab = l.photometric == PHOTOMETRIC_CIELAB || l.photometric == PHOTOMETRIC_ICCLAB;
    l.colours = l.photometric <= PHOTOMETRIC_MINISBLACK      ? 1
                : l.photometric == PHOTOMETRIC_RGB || is_lab ? 3
                : l.photometric == PHOTOMETRIC_SEPARATED     ? 4
                                                             : 0;
    l.model = is_lab           ? COLOUR_LAB
              : l.colours == 1 ? COLOUR_GREY
              : l.colours == 4 ? COLOUR_CMYK
                               : COLOUR_RGB;

    if (l.photometric == PHOTOMETRIC_PALETTE && l.samples > 1 && l.bits == 8 &&
        TIFFGetField(tiff, TIFFTAG_COLORMAP, &l.palette[0], &l.palette[1], &l.palette[2]))
        l.colours = 1;

    /* OpenCV writes alpha without the tag, which libtiff then makes up as unspecified. */
    bool is_untagged =
        l.colours > 0 && l.samples == l.colours + 1 && !tiff_count(tags, TIFFTAG_EXTRASAMPLES);
    uint16_t extra = extra_count > 0 ? extras[0] : EXTRASAMPLE_UNSPECIFIED;
    l.has_alpha = is_untagged || (l.samples > l.colours && extra != EXTRASAMPLE_UNSPECIFIED);
    l.premultiplied = l.has_alpha && extra == EXTRASAMPLE_ASSOCALPHA;
    return l;
}

static bool is_usual(const layout *l) {
    bool whole = l->sample_format == SAMPLEFORMAT_UINT && (l->bits == 8 || l->bits == 16);
    bool real = l->sample_format == SAMPLEFORMAT_IEEEFP && l->bits == 32 && l->model != COLOUR_LAB;
    return (whole || real) && l->colours > 0 && l->samples >= l->colours && l->block_width > 0 &&
           l->block_height > 0;
}

static uint8_t sample_at(const void *block, size_t index, uint16_t bits) {
    if (bits == 8) return ((const uint8_t *)block)[index];
    if (bits == 16) return (uint8_t)((((const uint16_t *)block)[index] + 128) / 257);
    return byte_of(255 * ((const float *)block)[index]);
}

/* Lab's a or b, as a byte in which 128 is neutral. */
static uint8_t chroma_at(const void *block, size_t index, const layout *l) {
    unsigned value =
        l->bits == 8 ? ((const uint8_t *)block)[index] << 8 : ((const uint16_t *)block)[index];
    if (l->photometric == PHOTOMETRIC_CIELAB) value ^= 0x8000; /* it is signed */
    return (uint8_t)MIN((value + 128) >> 8, 255);
}

/* The samples of one plane of one block, whose top left corner is that of `box`. */
typedef struct block {
    const void *data;
    image_box box;
    uint16_t plane;
} block;

/* Copies sample number `sample` of each pixel, if the block has it, to a channel of `to`. */
static void copy_sample(const layout *l, const block *b, size_t sample, image *to, size_t channel) {
    if (l->planes > 1 && b->plane != sample) return;
    size_t step = l->planes > 1 ? 1 : l->samples, first = l->planes > 1 ? 0 : sample;
    bool is_chroma = l->model == COLOUR_LAB && (sample == 1 || sample == 2);
    for (size_t y = 0; y < b->box.height; y++) {
        uint8_t *row = image_pixel(to, b->box.x, b->box.y + y) + channel;
        for (size_t x = 0; x < b->box.width; x++) {
            size_t index = (y * l->block_width + x) * step + first;
            row[x * to->channels] =
                is_chroma ? chroma_at(b->data, index, l) : sample_at(b->data, index, l->bits);
        }
    }
}

static bool read_block(TIFF *tiff, const block *b, void *data) {
    uint32_t x = b->box.x, y = b->box.y;
    return (TIFFIsTiled(tiff)
                ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, b->plane), data, -1)
                : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, b->plane), data, -1)) >= 0;
}

/* How many more lie far past white than are shades of grey. A few highlights may; but floats are
 * also saved from 0 to 255, or in the units of a measurement, and would all come out white. */
static int64_t count_excess(const float *samples, size_t count) {
    int64_t excess = 0;
    for (size_t i = 0; i < count; i++)
        excess += samples[i] > BRIGHTEST_HIGHLIGHT ? 1 : -(samples[i] > 0);
    return excess;
}

static tiff_outcome read_blocks(TIFF *tiff, const layout *l, image *picture, image *alpha) {
    tmsize_t size = TIFFIsTiled(tiff) ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
    if (size <= 0) return TIFF_DAMAGED;
    void *data = calloc((size_t)size, 1);
    if (!data) return TIFF_NO_MEMORY;

    uint16_t planes = MIN(l->planes, l->colours + l->has_alpha);
    int64_t excess = 0;
    bool ok = true;
    for (uint16_t plane = 0; plane < planes; plane++) {
        for (uint64_t y = 0; y < picture->height; y += l->block_height) {
            for (uint64_t x = 0; ok && x < picture->width; x += l->block_width) {
                image_box box = {x, y, MIN(l->block_width, picture->width - x),
                                 MIN(l->block_height, picture->height - y)};
                block b = {data, box, plane};
                ok = read_block(tiff, &b, data);
                if (l->bits == 32) excess += count_excess(data, (size_t)size / sizeof(float));
                for (size_t channel = 0; channel < MAX(l->colours, 3); channel++)
                    copy_sample(l, &b, l->colours == 1 ? 0 : channel, picture, channel);
                if (l->has_alpha) copy_sample(l, &b, l->colours, alpha, 0);
            }
        }
    }
    free(data);
    return !ok ? TIFF_DAMAGED : excess > 0 ? TIFF_TOO_BRIGHT : TIFF_READ;
}

static void finish_colours(const layout *l, const image *alpha, bytes profile, image *picture) {
    for (size_t i = 0; i < image_area(picture); i++) {
        uint8_t *pixel = picture->pixels + i * 4;
        for (size_t channel = 0; channel < MAX(l->colours, 3); channel++) {
            if (l->palette[0]) pixel[channel] = l->palette[channel][pixel[channel]] >> 8;
            if (l->premultiplied) pixel[channel] = divide_bytes(pixel[channel], alpha->pixels[i]);
            if (l->photometric == PHOTOMETRIC_MINISWHITE) pixel[channel] ^= 255;
        }
    }
    colour_convert_once(l->model, profile, picture);
    for (size_t i = 0; i < image_area(picture); i++)
        picture->pixels[i * 4 + 3] = l->has_alpha ? alpha->pixels[i] : 255;
}

/* Alpha waits in a picture of its own, because four inks leave no room for it. */
static tiff_outcome read_usual(TIFF *tiff, const layout *l, bytes profile, image *picture) {
    image alpha = {0};
    if (l->has_alpha && !image_create(picture->width, picture->height, 1, &alpha, &(error){0}))
        return TIFF_NO_MEMORY;
    tiff_outcome outcome = read_blocks(tiff, l, picture, &alpha);
    if (outcome == TIFF_READ) finish_colours(l, &alpha, profile, picture);
    image_free(&alpha);
    return outcome;
}

/* Palettes, fewer than eight bits, YCbCr and the like. */
static tiff_outcome read_unusual(TIFF *tiff, const layout *l, bytes profile, image *picture) {
    char cause[1024];
    TIFFRGBAImage reader;
    if (!TIFFRGBAImageBegin(&reader, tiff, true, cause)) return TIFF_TOO_ODD;
    /* It can mirror but not turn, so it is to do neither. */
    reader.req_orientation = reader.orientation;
    bool ok =
        TIFFRGBAImageGet(&reader, (uint32_t *)picture->pixels, picture->width, picture->height);
    TIFFRGBAImageEnd(&reader);
    if (!ok) return TIFF_DAMAGED;

    if (l->has_alpha) colour_unpremultiply(picture);
    colour_convert_once(l->colours == 1 ? COLOUR_GREY : COLOUR_RGB, profile, picture);
    return TIFF_READ;
}

tiff_outcome tiff_read_pixels(TIFF *tiff, tiff_directory tags, image *picture) {
    uint32_t size = 0;
    const char *data = NULL;
    TIFFGetField(tiff, TIFFTAG_ICCPROFILE, &size, &data);
    layout l = read_layout(tiff, tags, picture);
    /* libtiff would read them as unsigned, and so what is below 0 as white. */
    if (l.sample_format == SAMPLEFORMAT_INT && l.model != COLOUR_LAB) return TIFF_TOO_ODD;
    return (is_usual(&l) ? read_usual : read_unusual)(tiff, &l, (bytes){data, size}, picture);
}
