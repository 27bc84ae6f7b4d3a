#include "image/decode.h"

#include "image/format.h"

/* A format without a decoder. It is listed so that the refusal can name it. */
#define NAMED(its_name, ...) (&(const image_format){.name = (its_name), .magic = {__VA_ARGS__}})

static const image_format *const formats[] = {
    &format_jpeg,
    &format_png,
    NAMED("WebP", MAGIC("RIFF....WEBP")),
    NAMED("GIF", MAGIC("GIF87a"), MAGIC("GIF89a")),
    NAMED("BMP", MAGIC("BM.............\0\0\0")),
    NAMED("TIFF", MAGIC("II*\0"), MAGIC("MM\0*"), MAGIC("II+\0"), MAGIC("MM\0+")),
    NAMED("AVIF", MAGIC("....ftypavif"), MAGIC("....ftypavis")),
    NAMED("HEIC", MAGIC("....ftyphei"), MAGIC("....ftyphev")),
    NAMED("HEIF", MAGIC("....ftypmif1"), MAGIC("....ftypmsf1")),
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
    static const char cure[] = "send a JPEG or PNG file";
    if (file.size == 0) return error_set(err, ERR_INVALID, "the image is empty; %s", cure);
    const image_format *format = recognise(file);
    if (!format) return error_set(err, ERR_INVALID, "the data is not an image; %s", cure);
    if (!format->decode)
        return error_set(err, ERR_UNSUPPORTED, "the %s format is not supported; %s", format->name,
                         cure);
    *out = format;
    return true;
}

bool image_count_pixels(bytes file, uint64_t *out, error *err) {
    const image_format *format;
    return find_decoder(file, &format, err) && format->count_pixels(file, out, err);
}

bool image_decode(bytes file, image *out, error *err) {
    const image_format *format;
    *out = (image){0};
    if (find_decoder(file, &format, err) && format->decode(file, out, err)) return true;
    image_free(out);
    return false;
}
