#include "image/decode.h"

#include "image/child.h"
#include "image/format.h"
#include "image/tiff_contents.h"

#define IN_CHILD(its_name, its_bytes_per_pixel, ...)                                               \
    (&(const image_format){(its_name), {__VA_ARGS__}, (its_bytes_per_pixel), .in_child = true})

/* A format without a decoder. It is listed so that the refusal can name it. */
#define NAMED(its_name, ...) (&(const image_format){.name = (its_name), .magic = {__VA_ARGS__}})

#define CAMERA_RAW "camera raw"

static const image_format format_tiff = {
    "TIFF", {MAGIC("II*\0"), MAGIC("MM\0*"), MAGIC("II+\0"), MAGIC("MM\0+")}, 16, .in_child = true};

static const image_format *const formats[] = {
    &format_jpeg,
    &format_png,
    &format_webp,
    IN_CHILD("GIF", 8, MAGIC("GIF87a"), MAGIC("GIF89a")),
    IN_CHILD("BMP", 8, MAGIC("BM.............\0\0\0")),
    /* Canon's; Olympus' and Panasonic's; Fujifilm's, Sigma's and Minolta's; Phase One's. */
    NAMED(CAMERA_RAW, MAGIC("II*\0....CR\2\0"), MAGIC("....ftypcrx "), MAGIC("II....HEAPCCDR")),
    NAMED(CAMERA_RAW, MAGIC("IIRO"), MAGIC("IIRS"), MAGIC("MMOR"), MAGIC("IIU\0")),
    NAMED(CAMERA_RAW, MAGIC("FUJIFILM"), MAGIC("FOVb"), MAGIC("\0MRM")),
    NAMED(CAMERA_RAW, MAGIC("II*\0....IIII.waR"), MAGIC("MM\0*....MMMMRaw")),
    &format_tiff,
    IN_CHILD("AVIF", 24, MAGIC("....ftypavif"), MAGIC("....ftypavis")),
    IN_CHILD("HEIC", 24, MAGIC("....ftyphei"), MAGIC("....ftyphev")),
    IN_CHILD("HEIF", 24, MAGIC("....ftypmif1"), MAGIC("....ftypmsf1")),
    NAMED("JPEG XL", MAGIC("\xff\x0a"), MAGIC("\0\0\0\x0cJXL ")),
    NAMED("JPEG 2000", MAGIC("\xff\x4f\xff\x51"), MAGIC("\0\0\0\x0cjP  ")),
    NAMED("OpenEXR", MAGIC("v/1\x01")),
    NAMED("Photoshop", MAGIC("8BPS")),
    NAMED("ICO", MAGIC("\0\0\1\0.\0")),
    NAMED("QOI", MAGIC("qoif")),
    NAMED("PDF", MAGIC("%PDF-")),
    NAMED("SVG", MAGIC("<svg"), MAGIC("<!DOCTYPE svg")),
};

static bool has_magic(bytes file, bytes magic) {
    if (magic.size == 0 || file.size < magic.size) return false;
    for (size_t i = 0; i < magic.size; i++)
        if (magic.data[i] != '.' && magic.data[i] != file.data[i]) return false;
    return true;
}

/* An XML declaration and comments can stand before the tag that tells SVG from other XML. */
static bytes skip_xml_prologue(bytes file) {
    if (!bytes_start_with(file, bytes_of("<?xml"))) return file;
    const char *tag = memmem(file.data, MIN(file.size, KIB), "<svg", 4);
    return tag ? bytes_after(file, (size_t)(tag - file.data)) : file;
}

static const image_format *recognise(bytes file) {
    file = skip_xml_prologue(file);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        for (size_t m = 0; m < COUNT_OF(formats[i]->magic); m++)
            if (has_magic(file, formats[i]->magic[m])) return formats[i];
    return NULL;
}

static bool find_decoder(bytes file, const image_format **out, error *err) {
    static const char cure[] = "send a JPEG, PNG or WebP file";
    if (file.size == 0) return error_set(err, ERR_INVALID, "the image is empty; %s", cure);
    const image_format *format = recognise(file);
    if (!format) return error_set(err, ERR_INVALID, "the data is not an image; %s", cure);
    bool is_raw = format == &format_tiff && tiff_is_camera_raw(file);
    if (is_raw || (!format->decode && !format->in_child))
        return error_set(err, ERR_UNSUPPORTED, "the %s format is not supported; %s",
                         is_raw ? CAMERA_RAW : format->name, cure);
    *out = format;
    return true;
}

bool image_is_recognised(bytes file) {
    return recognise(file);
}

bool image_needs_child(bytes file) {
    const image_format *format = recognise(file);
    return format && format->in_child;
}

bool image_is_opaque(bytes file) {
    return recognise(file) == &format_jpeg;
}

bool image_has_more_pages(bytes file) {
    return recognise(file) == &format_tiff && tiff_has_more_pages(file);
}

size_t image_decode_bytes_per_pixel(bytes file) {
    const image_format *format = recognise(file);
    return format ? format->bytes_per_pixel : 0;
}

static bool count_in_child(const image_format *format, bytes file, uint64_t *out, error *err) {
    child_order order = child_order_for(format->name, file, 0);
    image header = {0};
    if (!child_decode(&order, &header, err)) return false;
    *out = image_area(&header);
    return true;
}

static bool decode_in_child(const image_format *format, bytes file, uint64_t pixels, decoding *d,
                            error *err) {
    if (pixels == 0 && !count_in_child(format, file, &pixels, err)) return false;
    child_order order = child_order_for(format->name, file, pixels);
    order.density = &d->density;
    return child_decode(&order, &d->picture, err);
}

bool image_count_pixels(bytes file, uint64_t *out, error *err) {
    const image_format *format;
    if (!find_decoder(file, &format, err)) return false;
    return format->in_child ? count_in_child(format, file, out, err)
                            : format->count_pixels(file, out, err);
}

bool image_decode(bytes file, decode_options options, image *out, error *err) {
    const image_format *format;
    decoding d = {.least_side = options.least_side};
    bool ok = find_decoder(file, &format, err) &&
              (format->in_child ? decode_in_child(format, file, options.pixels, &d, err)
                                : format->decode(file, &d, err));
    if (!ok) image_free(&d.picture);
    *out = d.picture;
    if (options.density) *options.density = d.density;
    if (options.full) *options.full = d.full.width ? d.full : image_size_of(out);
    return ok;
}
