/* HEIC and AVIF, through libheif, which also applies the file's own rotation, mirroring and crop.
 * An EXIF orientation beside those only repeats them. */
#include <endian.h>
#include <libheif/heif.h>
#include <stdlib.h>

#include "base/file.h"
#include "image/colour.h"
#include "image/decoder/nclx.h"
#include "image/decoder/reader.h"
#include "image/exif.h"
#include "image/memory.h"
#include "image/vector.h"

static struct heif_image_handle *primary;

static void load_codecs(void) {
#if LIBHEIF_NUMERIC_VERSION >= 0x010d0000
    /* The tarball carries its own, which fit the libheif that it carries. */
    char *carried = path_beside_program("heif-plugins");
    if (path_is_folder(carried)) setenv("LIBHEIF_PLUGIN_PATH", carried, 1);
    free(carried);
    heif_init(NULL);
#endif
}

/* The file is a row of boxes, each starting with its size and type. libheif would report one that
 * is cut off as any of a dozen kinds of damage. */
static bool is_truncated(bytes rest) {
    bool has_data = false;
    while (rest.size >= 8) {
        uint32_t short_size;
        uint64_t long_size = UINT64_MAX;
        memcpy(&short_size, rest.data, 4);
        if (rest.size >= 16) memcpy(&long_size, rest.data + 8, 8);
        uint64_t size = be32toh(short_size) == 1 ? be64toh(long_size) : be32toh(short_size);
        if (size < 8) return false; /* 0 is "to the end" */
        if (size > rest.size) return !has_data || memcmp(rest.data + 4, "mdat", 4) == 0;
        has_data |= memcmp(rest.data + 4, "mdat", 4) == 0 || memmem(rest.data, size, "idat", 4);
        rest = bytes_after(rest, size);
    }
    return !has_data;
}

static bool check(const reading *r, struct heif_error e, error *err) {
    if (e.code == heif_error_Ok) return true;
    if (e.subcode == heif_suberror_End_of_data) return format_truncated(r->format, err);
    if (e.subcode == heif_suberror_Security_limit_exceeded)
        return error_set(err, ERR_TOO_LARGE, "the %s image is too large: %s", r->format->name,
                         e.message);
    if (e.code == heif_error_Memory_allocation_error) return memory_ran_out(err);

    bool av1 = strcmp(r->format->name, "AVIF") == 0;
    if (!heif_have_decoder_for_format(av1 ? heif_compression_AV1 : heif_compression_HEVC))
        return error_set(err, ERR_UNSUPPORTED,
                         "libheif has no codec for the %s format here; install libheif-plugin-%s",
                         r->format->name, av1 ? "dav1d" : "libde265");
    if (e.code == heif_error_Unsupported_feature || e.code == heif_error_Unsupported_filetype)
        return error_set(err, ERR_UNSUPPORTED,
                         "this kind of %s is not supported (%s); send a JPEG or a PNG",
                         r->format->name, e.message);
    return format_damaged(r->format, e.message, err);
}

static bool open_file(reading *r, error *err) {
    if (is_truncated(r->file)) return format_truncated(r->format, err);
    struct heif_context *context = heif_context_alloc();
    bytes file = r->file;
    if (!check(r, heif_context_read_from_memory_without_copy(context, file.data, file.size, NULL),
               err) ||
        !check(r, heif_context_get_primary_image_handle(context, &primary), err))
        return false;
    r->picture.width = (uint32_t)heif_image_handle_get_width(primary);
    r->picture.height = (uint32_t)heif_image_handle_get_height(primary);
    return true;
}

/* A profile beats numbers, and the container's numbers beat those in the video stream. */
static buffer find_profile(const struct heif_image *decoded) {
    buffer icc = {0};
    size_t size = heif_image_handle_get_raw_color_profile_size(primary);
    if (size &&
        !heif_image_handle_get_raw_color_profile(primary, buffer_reserve(&icc, size)).code) {
        icc.size = size;
        return icc;
    }
    buffer_free(&icc);
    struct heif_color_profile_nclx *nclx = NULL;
    if (heif_image_handle_get_nclx_color_profile(primary, &nclx).code)
        heif_image_get_nclx_color_profile(decoded, &nclx);
    return nclx ? nclx_to_icc(nclx) : icc;
}

/* The block starts with the offset of the data, from the end of that number. */
static image_density find_density(void) {
    heif_item_id id;
    uint32_t offset;
    if (heif_image_handle_get_list_of_metadata_block_IDs(primary, "Exif", &id, 1) < 1)
        return (image_density){0};
    size_t size = heif_image_handle_get_metadata_size(primary, id);
    buffer block = {0};
    image_density density = {0};
    if (size > sizeof offset &&
        !heif_image_handle_get_metadata(primary, id, buffer_reserve(&block, size)).code) {
        memcpy(&offset, block.data, sizeof offset);
        bytes exif =
            bytes_after((bytes){block.data, size}, MIN(sizeof offset + be32toh(offset), size));
        density = exif_density(exif);
    }
    buffer_free(&block);
    /* EXIF's orientation may be missing, but the stored size tells whether it was turned. */
    bool is_wide = heif_image_handle_get_width(primary) > heif_image_handle_get_height(primary);
    bool turned = is_wide != (heif_image_handle_get_ispe_width(primary) >
                              heif_image_handle_get_ispe_height(primary));
    return density_upright(density, (orientation){.transpose = turned});
}

/* libheif would drop the low bits of deeper samples, which darkens them, so they come whole. */
static void copy_row(const void *from, size_t channels, int bits, image *picture, size_t y) {
    uint8_t *to = image_row(picture, y);
    if (bits == 8) {
        memcpy(to, from, image_row_size(picture));
        return;
    }
    const uint16_t *samples = from;
    float scale = 255 / (float)((1 << bits) - 1);
    for (size_t x = 0; x < picture->width; x++)
        for (size_t i = 0; i < 4; i++)
            to[x * 4 + i] = i < channels ? byte_of(scale * (float)samples[x * channels + i]) : 255;
}

static bool decode(reading *r, error *err) {
    bool deep = heif_image_handle_get_luma_bits_per_pixel(primary) > 8;
    bool has_alpha = heif_image_handle_has_alpha_channel(primary);
    enum heif_chroma chroma = !deep       ? heif_chroma_interleaved_RGBA
                              : has_alpha ? heif_chroma_interleaved_RRGGBBAA_LE
                                          : heif_chroma_interleaved_RRGGBB_LE;
    struct heif_image *decoded;
    if (!check(r, heif_decode_image(primary, &decoded, heif_colorspace_RGB, chroma, NULL), err))
        return false;

    int stride, bits = heif_image_get_bits_per_pixel_range(decoded, heif_channel_interleaved);
    const uint8_t *rows = heif_image_get_plane_readonly(decoded, heif_channel_interleaved, &stride);
    if (!rows || (deep && (bits <= 8 || bits > 16)))
        return format_damaged(r->format, "it gave no pixels", err);
    if (!image_create((uint32_t)heif_image_get_width(decoded, heif_channel_interleaved),
                      (uint32_t)heif_image_get_height(decoded, heif_channel_interleaved), 4,
                      &r->picture, err))
        return false;
    for (size_t y = 0; y < r->picture.height; y++)
        copy_row(rows + y * (size_t)stride, has_alpha ? 4 : 3, deep ? bits : 8, &r->picture, y);

    if (heif_image_handle_is_premultiplied_alpha(primary)) colour_unpremultiply(&r->picture);
    r->density = find_density();
    buffer profile = find_profile(decoded);
    heif_image_release(decoded);
    colour_convert_once(COLOUR_RGB, buffer_view(&profile), &r->picture);
    buffer_free(&profile);
    return true;
}

const reader reader_heif = {.prepare = load_codecs, .open = open_file, .decode = decode};
