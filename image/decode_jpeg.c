/* JPEG, through libjpeg-turbo. Rows are decoded a band at a time, so that they are still in the
 * cache when their colours are converted and they are turned upright.
 *
 * libjpeg reports an error by a call that must not return. Everything that needs releasing is
 * therefore kept in the `reader`, which outlives the jump. */
#include <setjmp.h>
#include <stdio.h> /* jpeglib.h needs FILE */

#include <jpeglib.h>

#include <jerror.h>

#include "image/colour.h"
#include "image/exif.h"
#include "image/format.h"
#include "image/memory.h"
#include "image/resize.h"

enum {
    BAND_ROWS = 64,
    MAX_SHRINK = 8,
    /* Encoders write about ten. Each costs a pass over the picture, and a few bytes can be one. */
    MAX_SCANS = 100,
    LEAST_ROWS_TO_LOSE_ONE = 3,
    EXIF_MARKER = JPEG_APP0 + 1,
    ICC_MARKER = JPEG_APP0 + 2,
};

/* It is followed by the piece's number, the count of pieces, and the piece. */
#define ICC_LABEL ((bytes){"ICC_PROFILE", 12})

typedef struct reader {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    error *err;
    bool hit_end; /* libjpeg wanted more than the file has, and made up an end marker */

    uint64_t lost; /* at most so many units of blocks were missing from their scans */
    bool is_damaged;

    bytes exif, icc_pieces[256]; /* views of the file */
    colour_converter *colours;
    image band; /* holds rows on their way to being turned */
} reader;

static _Noreturn void give_up(reader *r) {
    longjmp(r->escape, 1);
}

static _Noreturn void give_up_truncated(reader *r) {
    format_truncated(&format_jpeg, r->err);
    give_up(r);
}

static _Noreturn void on_error(j_common_ptr jpeg) {
    reader *r = jpeg->client_data;
    if (r->hit_end) give_up_truncated(r);

    char cause[JMSG_LENGTH_MAX];
    r->errors.format_message(jpeg, cause);
    switch (r->errors.msg_code) {
        case JERR_OUT_OF_MEMORY: memory_ran_out(r->err); break;
        case JERR_IMAGE_TOO_BIG:
            error_format(r->err, ERR_TOO_LARGE,
                         "the image is %ux%u; a JPEG's limit is %ld pixels a side",
                         r->jpeg.image_width, r->jpeg.image_height, JPEG_MAX_DIMENSION);
            break;
        case JERR_BAD_PRECISION:
        case JERR_CONVERSION_NOTIMPL:
        case JERR_SOF_UNSUPPORTED:
            error_format(r->err, ERR_UNSUPPORTED,
                         "this kind of JPEG is not supported (%s); send an 8-bit JPEG or a PNG",
                         cause);
            break;
        case JWRN_HIT_MARKER:
            format_damaged(&format_jpeg, "its pixel data is truncated", r->err);
            break;
        default: format_damaged(&format_jpeg, cause, r->err);
    }
    give_up(r);
}

/* Data that ends early, at a marker that the file does have, loses the blocks up to the next
 * restart or the end of the scan. Some cameras' files always lack their last few bytes. */
static bool is_slight_loss(reader *r) {
    const struct jpeg_decompress_struct *jpeg = &r->jpeg;
    r->is_damaged = true;
    if (r->hit_end) return false;
    if (jpeg->progressive_mode && jpeg->Ah != 0) return true; /* the scan adds only a low bit */
    uint64_t row = jpeg->MCUs_per_row, left = row * (jpeg->total_iMCU_rows - jpeg->input_iMCU_row);
    r->lost += jpeg->restart_interval ? MIN(jpeg->restart_interval, left) : left;
    return r->lost <= row && jpeg->total_iMCU_rows >= LEAST_ROWS_TO_LOSE_ONE;
}

/* libjpeg only warns when it makes pixels up. It also warns of much that does no harm. */
static void on_message(j_common_ptr jpeg, int level) {
    (void)level;
    reader *r = jpeg->client_data;
    switch (r->errors.msg_code) {
        case JWRN_JPEG_EOF: r->hit_end = true; break;
        case JWRN_HIT_MARKER:
            if (!is_slight_loss(r)) on_error(jpeg);
            break;
        case JWRN_HUFF_BAD_CODE:
        case JWRN_MUST_RESYNC: on_error(jpeg);
        default: break;
    }
}

static void on_progress(j_common_ptr jpeg) {
    reader *r = jpeg->client_data;
    if (r->jpeg.input_scan_number <= MAX_SCANS) return;
    error_format(r->err, ERR_INVALID,
                 "the JPEG image has more than %d scans; save it as a baseline JPEG", MAX_SCANS);
    give_up(r);
}

/* Cuts a marker's segment off the input, and yields what follows its length. */
static bytes take_segment(reader *r) {
    struct jpeg_source_mgr *input = r->jpeg.src;
    const uint8_t *start = input->next_input_byte;
    if (input->bytes_in_buffer < 2) give_up_truncated(r);
    size_t size = MAX((size_t)start[0] << 8 | start[1], 2);
    if (input->bytes_in_buffer < size) give_up_truncated(r);
    input->next_input_byte += size;
    input->bytes_in_buffer -= size;
    return (bytes){(const char *)start + 2, size - 2};
}

/* jpeg_save_markers() would do, but its time grows with the square of the number of markers. */
static boolean on_metadata(j_decompress_ptr jpeg) {
    reader *r = jpeg->client_data;
    bytes segment = take_segment(r);
    if (bytes_start_with(segment, EXIF_LABEL) && !r->exif.data) r->exif = segment;
    if (bytes_start_with(segment, ICC_LABEL) && segment.size > ICC_LABEL.size + 2) {
        uint8_t number = (uint8_t)segment.data[ICC_LABEL.size];
        r->icc_pieces[number] = bytes_after(segment, ICC_LABEL.size + 2);
    }
    return TRUE;
}

static void read_header(reader *r, bytes file) {
    r->jpeg.client_data = r;
    r->jpeg.err = jpeg_std_error(&r->errors);
    r->errors.error_exit = on_error;
    r->errors.emit_message = on_message;
    jpeg_create_decompress(&r->jpeg);

    r->progress.progress_monitor = on_progress;
    r->jpeg.progress = &r->progress;
    jpeg_set_marker_processor(&r->jpeg, EXIF_MARKER, on_metadata);
    jpeg_set_marker_processor(&r->jpeg, ICC_MARKER, on_metadata);
    jpeg_mem_src(&r->jpeg, (const uint8_t *)file.data, file.size);
    jpeg_read_header(&r->jpeg, TRUE);
}

static colour_model stored_model(const struct jpeg_decompress_struct *jpeg) {
    if (jpeg->num_components == 1) return COLOUR_GREY;
    if (jpeg->num_components != 4) return COLOUR_RGB;
    /* Adobe's programs store inks inverted, and so does whatever writes their marker. */
    return jpeg->saw_Adobe_marker ? COLOUR_CMYK_INVERTED : COLOUR_CMYK;
}

static void choose_colours(reader *r) {
    r->jpeg.out_color_space = r->jpeg.num_components == 4 ? JCS_CMYK : JCS_EXT_RGBA;
    buffer profile = {0};
    for (size_t i = 0; i < COUNT_OF(r->icc_pieces); i++)
        buffer_append(&profile, r->icc_pieces[i].data, r->icc_pieces[i].size);
    r->colours = colour_converter_create(stored_model(&r->jpeg), buffer_view(&profile));
    buffer_free(&profile);
}

static void read_band(reader *r, image *band) {
    JSAMPROW rows[BAND_ROWS];
    for (uint32_t y = 0; y < band->height; y++)
        rows[y] = image_row(band, y);
    for (uint32_t y = 0; y < band->height;)
        y += jpeg_read_scanlines(&r->jpeg, rows + y, band->height - y);
    colour_convert(r->colours, band);
}

/* libjpeg shrinks by leaving out fine detail, without a good filter. Leaving the last factor of
 * two to the caller's filter hides the difference. */
static void choose_scale(reader *r, uint32_t least_side) {
    uint64_t side = MIN(r->jpeg.image_width, r->jpeg.image_height), kept = 2 * (uint64_t)least_side;
    unsigned shrink = least_side ? MAX_SHRINK : 1;
    while (shrink > 1 && side < kept * shrink)
        shrink /= 2;
    r->jpeg.scale_num = 1;
    r->jpeg.scale_denom = shrink;
    jpeg_calc_output_dimensions(&r->jpeg);
}

/* A side that does not divide evenly ends in a pixel that is partly beyond the photo. Left so, it
 * would shift everything by up to that much. */
static bool trim_overhang(const reader *r, orientation turn, decoding *d) {
    uint32_t width = r->jpeg.image_width, height = r->jpeg.image_height;
    uint32_t shrink = r->jpeg.scale_denom;
    d->full = turn.transpose ? (image_size){height, width} : (image_size){width, height};
    if (width % shrink == 0 && height % shrink == 0) return true;

    image whole = d->picture;
    double across = (double)d->full.width / shrink, down = (double)d->full.height / shrink;
    double left = turn.mirror_x ? whole.width - across : 0;
    double top = turn.mirror_y ? whole.height - down : 0;
    resize_plan plan = {.filter = RESIZE_LANCZOS,
                        .from = {left, top, left + across, top + down},
                        .size = image_size_of(&whole)};
    bool ok = resize(&whole, &plan, &d->picture, r->err);
    image_free(&whole);
    return ok;
}

static bool read_pixels(reader *r, orientation turn, image *out) {
    uint32_t width = r->jpeg.output_width, height = r->jpeg.output_height;
    bool turning = !orientation_is_upright(turn);
    if (!orientation_create_upright(turn, width, height, out, r->err)) return false;
    if (turning && !image_create(width, BAND_ROWS, 4, &r->band, r->err)) return false;

    jpeg_start_decompress(&r->jpeg);
    for (uint32_t top = 0; top < height; top += BAND_ROWS) {
        uint8_t *rows = turning ? r->band.pixels : image_row(out, top);
        image band = {width, MIN(height - top, BAND_ROWS), 4, rows};
        read_band(r, &band);
        if (turning) orientation_place(turn, &band, top, out);
    }
    return true;
}

/* Tells a file that lacks only its end marker from one that was cut between two scans. */
static bool has_every_scan(const struct jpeg_decompress_struct *jpeg) {
    /* Arithmetic coding reads on past the end without a warning, so there is no telling. */
    if (jpeg->arith_code) return false;
    for (int component = 0; component < jpeg->num_components; component++) {
        /* A component gets its table when its first scan begins. */
        if (!jpeg->comp_info[component].quant_table) return false;
        for (int i = 0; jpeg->progressive_mode && i < DCTSIZE2; i++)
            if (jpeg->coef_bits[component][i] != 0) return false;
    }
    return true;
}

static image_density stored_density(const reader *r) {
    enum { INCH = 1, CENTIMETRE };
    uint8_t unit = r->jpeg.density_unit;
    if (unit != INCH && unit != CENTIMETRE) return exif_density(r->exif);
    return density_of(r->jpeg.X_density, r->jpeg.Y_density,
                      unit == INCH ? 1 : CENTIMETRES_PER_INCH);
}

static bool try_header(reader *r, bytes file) {
    if (setjmp(r->escape)) return false;
    read_header(r, file);
    return !r->hit_end || format_truncated(&format_jpeg, r->err);
}

/* Stops at the last pixel, because nothing that follows it can make the picture wrong. */
static bool try_pixels(reader *r, decoding *d) {
    if (setjmp(r->escape)) return false;
    choose_colours(r);
    choose_scale(r, d->least_side);
    orientation turn = exif_orientation(r->exif);
    if (!read_pixels(r, turn, &d->picture) || !trim_overhang(r, turn, d)) return false;
    d->density = density_upright(stored_density(r), turn);
    return !(r->hit_end || r->is_damaged) || has_every_scan(&r->jpeg) ||
           format_truncated(&format_jpeg, r->err);
}

static void release(reader *r) {
    jpeg_destroy_decompress(&r->jpeg);
    colour_converter_destroy(r->colours);
    image_free(&r->band);
}

static bool count_pixels(bytes file, uint64_t *out, error *err) {
    reader r = {.err = err};
    bool ok = try_header(&r, file);
    if (ok) *out = (uint64_t)r.jpeg.image_width * r.jpeg.image_height;
    release(&r);
    return ok;
}

static bool decode(bytes file, decoding *d, error *err) {
    reader r = {.err = err};
    bool ok = try_header(&r, file) && try_pixels(&r, d);
    release(&r);
    return ok;
}

const image_format format_jpeg = {
    .name = "JPEG",
    .magic = {MAGIC("\xff\xd8\xff")},
    .bytes_per_pixel = 12, /* a progressive file is held whole, at two bytes a sample */
    .count_pixels = count_pixels,
    .decode = decode,
};
