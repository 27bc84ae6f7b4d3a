/* TIFF, through libtiff: the file, its errors and its orientation. */
#include <stdio.h>

#include "image/decoder/reader.h"
#include "image/decoder/tiff_pixels.h"
#include "image/exif.h"
#include "image/memory.h"

/* libtiff's error handler has no context, and this process has only the one file. */
static struct {
    TIFF *tiff;
    bytes file;
    uint64_t at;
    bool hit_end;
    char cause[160];
} source;

__attribute__((format(printf, 2, 0))) static void on_error(const char *module, const char *format,
                                                           va_list arguments) {
    (void)module;
    vsnprintf(source.cause, sizeof source.cause, format, arguments);
}

static tmsize_t on_read(thandle_t unused, void *to, tmsize_t wanted) {
    (void)unused;
    bytes rest = bytes_after(source.file, MIN(source.at, source.file.size));
    size_t size = MIN((size_t)wanted, rest.size);
    if (size < (size_t)wanted) source.hit_end = true;
    memcpy(to, rest.data, size);
    source.at += size;
    return (tmsize_t)size;
}

static toff_t on_seek(thandle_t unused, toff_t offset, int whence) {
    (void)unused;
    uint64_t origin = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? source.at : source.file.size;
    return source.at = origin + offset;
}

static toff_t on_size(thandle_t unused) {
    (void)unused;
    return source.file.size;
}

static int on_close(thandle_t unused) {
    (void)unused;
    return 0;
}

static bool explain(const reading *r, error *err) {
    if (source.hit_end) return format_truncated(r->format, err);
    return format_damaged(r->format, *source.cause ? source.cause : "it makes no sense", err);
}

/* Scanners and layout programs may put a preview first. */
static bool skip_previews(TIFF *tiff) {
    enum { MOST_PREVIEWS = 8 };
    for (size_t n = 0; n < MOST_PREVIEWS; n++) {
        uint32_t type = 0;
        TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &type);
        if (!(type & FILETYPE_REDUCEDIMAGE)) return true;
        if (TIFFLastDirectory(tiff)) break;
        if (!TIFFReadDirectory(tiff)) return false;
    }
    return TIFFSetDirectory(tiff, 0);
}

static bool open_file(reading *r, error *err) {
    source.file = r->file;
    TIFFSetWarningHandler(NULL);
    TIFFSetErrorHandler(on_error);
    /* Opened for reading, it never calls the writer. */
    source.tiff = TIFFClientOpen("image", "rm", &source, on_read, on_read, on_seek, on_close,
                                 on_size, NULL, NULL);
    /* libtiff skips a tag that is cut off, though it may be the profile or the palette. */
    if (!source.tiff || !skip_previews(source.tiff) || source.hit_end) return explain(r, err);
    TIFFGetField(source.tiff, TIFFTAG_IMAGEWIDTH, &r->picture.width);
    TIFFGetField(source.tiff, TIFFTAG_IMAGELENGTH, &r->picture.height);
    return true;
}

static bool refuse(const char *what, error *err) {
    return error_set(err, ERR_UNSUPPORTED,
                     "this TIFF's %s is not supported; send an 8-bit RGB TIFF or a PNG", what);
}

static bool decode(reading *r, error *err) {
    uint16_t compression = COMPRESSION_NONE, turn = ORIENTATION_TOPLEFT;
    TIFFGetField(source.tiff, TIFFTAG_COMPRESSION, &compression);
    TIFFGetField(source.tiff, TIFFTAG_ORIENTATION, &turn);
    if (!TIFFIsCODECConfigured(compression)) return refuse("compression", err);
    if (!image_create(r->picture.width, r->picture.height, 4, &r->picture, err)) return false;

    tiff_directory tags = {r->file, TIFFCurrentDirOffset(source.tiff)};
    r->density = density_upright(exif_density_in(tags), exif_orientation_numbered(turn));
    switch (tiff_read_pixels(source.tiff, tags, &r->picture)) {
        case TIFF_DAMAGED: return explain(r, err);
        case TIFF_TOO_ODD: return refuse("kind of pixel", err);
        case TIFF_TOO_BRIGHT: return refuse("range of floats, far past 0 to 1,", err);
        case TIFF_NO_MEMORY: return memory_ran_out(err);
        default: return orientation_apply(exif_orientation_numbered(turn), &r->picture, err);
    }
}

const reader reader_tiff = {.open = open_file, .decode = decode};
