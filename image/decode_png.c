/* PNG, through libpng, which reports an error by jumping back to the last setjmp(). */
#include <png.h>
#include <stdlib.h>

#include "image/colour.h"
#include "image/exif.h"
#include "image/format.h"
#include "image/memory.h"

typedef struct reader {
    png_structp png;
    png_infop info;
    bytes rest;
    colour_model model;
    bool hit_end, out_of_memory; /* libpng would report either in words only */
    error *err;
} reader;

static _Noreturn void on_error(png_structp png, const char *cause) {
    reader *r = png_get_error_ptr(png);
    if (r->hit_end)
        format_truncated(&format_png, r->err);
    else if (r->out_of_memory)
        memory_ran_out(r->err);
    else
        format_damaged(&format_png, cause, r->err);
    png_longjmp(png, 1);
}

/* Without this, libpng would write to stderr. */
static void on_warning(png_structp png, const char *text) {
    (void)png;
    (void)text;
}

static void *on_allocate(png_structp png, png_alloc_size_t size) {
    reader *r = png_get_mem_ptr(png);
    void *block = malloc(size);
    if (!block) r->out_of_memory = true;
    return block;
}

static void on_read(png_structp png, png_bytep to, size_t size) {
    reader *r = png_get_io_ptr(png);
    r->hit_end = size > r->rest.size;
    if (r->hit_end) png_error(png, "truncated");
    memcpy(to, r->rest.data, size);
    r->rest = bytes_after(r->rest, size);
}

static void read_header(reader *r) {
    static const png_byte wanted[] = "iCCP\0eXIf\0pHYs";
    png_set_read_fn(r->png, r, on_read);
    /* The other optional chunks change no pixel, and compressed text can take long to unpack. */
    png_set_keep_unknown_chunks(r->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(r->png, PNG_HANDLE_CHUNK_AS_DEFAULT, wanted, 3);
    /* libpng would call a long side damage; image_create() states the limit. */
    png_set_user_limits(r->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(r->png, r->info);
    bool coloured = png_get_color_type(r->png, r->info) & PNG_COLOR_MASK_COLOR;
    r->model = coloured ? COLOUR_RGB : COLOUR_GREY;
}

static void read_as_rgba(reader *r, image *out) {
    png_set_expand(r->png);
    png_set_scale_16(r->png);
    png_set_gray_to_rgb(r->png);
    png_set_add_alpha(r->png, 255, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(r->png);
    png_read_update_info(r->png, r->info);

    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < out->height; y++)
            png_read_row(r->png, image_row(out, y), NULL);
}

static bool try_pixels(reader *r, image *out) {
    if (setjmp(png_jmpbuf(r->png))) return false;
    read_header(r);
    uint32_t width = png_get_image_width(r->png, r->info);
    uint32_t height = png_get_image_height(r->png, r->info);
    if (!image_create(width, height, 4, out, r->err)) return false;
    read_as_rgba(r, out);
    return true;
}

/* EXIF data may follow the pixels. They are whole by now, so damage here is no error. */
static void try_trailer(reader *r) {
    error ignored, *err = r->err;
    r->err = &ignored;
    if (!setjmp(png_jmpbuf(r->png))) png_read_end(r->png, r->info);
    r->err = err;
}

static bytes icc_profile(const reader *r) {
    png_charp name;
    int compression;
    png_bytep data = NULL;
    png_uint_32 size = 0;
    png_get_iCCP(r->png, r->info, &name, &compression, &data, &size);
    return (bytes){(const char *)data, size};
}

static bytes exif_data(const reader *r) {
    png_bytep data = NULL;
    png_uint_32 size = 0;
    png_get_eXIf_1(r->png, r->info, &size, &data);
    return (bytes){(const char *)data, size};
}

static image_density stored_density(const reader *r) {
    png_uint_32 x, y;
    int unit;
    if (png_get_pHYs(r->png, r->info, &x, &y, &unit) && unit == PNG_RESOLUTION_METER)
        return density_of(x, y, METRES_PER_INCH);
    return exif_density(exif_data(r));
}

static bool read_picture(reader *r, decoding *d) {
    if (!try_pixels(r, &d->picture)) return false;
    try_trailer(r);
    colour_convert_once(r->model, icc_profile(r), &d->picture);
    orientation turn = exif_orientation(exif_data(r));
    d->density = density_upright(stored_density(r), turn);
    return orientation_apply(turn, &d->picture, r->err);
}

static bool decode(bytes file, decoding *d, error *err) {
    reader r = {.rest = file, .err = err};
    r.png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &r, on_error, on_warning, &r,
                                     on_allocate, NULL);
    r.info = png_create_info_struct(r.png);
    bool ok = r.info ? read_picture(&r, d) : memory_ran_out(err);
    png_destroy_read_struct(&r.png, &r.info, NULL);
    return ok;
}

/* The size is at a fixed place. libpng would unpack a profile before telling it. */
static bool count_pixels(bytes file, uint64_t *out, error *err) {
    enum { TYPE_AT = 12, WIDTH_AT = 16, HEIGHT_AT = 20, SIZE_END = 24 };
    if (file.size < SIZE_END) return format_truncated(&format_png, err);
    if (!bytes_start_with(bytes_after(file, TYPE_AT), bytes_of("IHDR")))
        return format_damaged(&format_png, "it does not start with its header", err);
    png_const_bytep start = (png_const_bytep)file.data;
    *out = (uint64_t)png_get_uint_32(start + WIDTH_AT) * png_get_uint_32(start + HEIGHT_AT);
    return true;
}

const image_format format_png = {
    .name = "PNG",
    .magic = {MAGIC("\x89PNG\r\n\x1a\n")},
    .bytes_per_pixel = 8, /* a second picture, to turn it upright */
    .count_pixels = count_pixels,
    .decode = decode,
};
