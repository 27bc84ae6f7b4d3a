/* JPEG, through libjpeg-turbo, which reports an error by a call that must not return. */
#include <math.h>
#include <setjmp.h>
#include <stdio.h> /* jpeglib.h needs FILE */
#include <stdlib.h>

#include <jpeglib.h>

#include <jerror.h>

#include "image/encoder.h"
#include "image/memory.h"

/* From here on, halving the colours' resolution would be the larger loss. */
enum { FULL_COLOUR_QUALITY = 90 };

typedef struct writer {
    struct jpeg_compress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_destination_mgr destination;
    jmp_buf escape;
    buffer *out;
    error *err;
} writer;

static _Noreturn void on_error(j_common_ptr jpeg) {
    writer *w = jpeg->client_data;
    char cause[JMSG_LENGTH_MAX];
    w->errors.format_message(jpeg, cause);
    if (w->errors.msg_code == JERR_OUT_OF_MEMORY)
        memory_ran_out(w->err);
    else
        error_format(w->err, ERR_INTERNAL, "cannot write the JPEG file: %s", cause);
    longjmp(w->escape, 1);
}

static void offer_room(j_compress_ptr jpeg) {
    writer *w = jpeg->client_data;
    if (!memory_reserve(w->out, 64 * KIB, w->err)) longjmp(w->escape, 1);
    w->destination.next_output_byte = (uint8_t *)w->out->data + w->out->size;
    w->destination.free_in_buffer = w->out->capacity - w->out->size;
}

static boolean on_full(j_compress_ptr jpeg) {
    writer *w = jpeg->client_data;
    w->out->size = w->out->capacity;
    offer_room(jpeg);
    return TRUE;
}

static void on_end(j_compress_ptr jpeg) {
    writer *w = jpeg->client_data;
    w->out->size = w->out->capacity - w->destination.free_in_buffer;
}

static void start(writer *w, const encode_order *order) {
    struct jpeg_compress_struct *jpeg = &w->jpeg;
    jpeg->client_data = w;
    jpeg->err = jpeg_std_error(&w->errors);
    w->errors.error_exit = on_error;
    jpeg_create_compress(jpeg);
    w->destination = (struct jpeg_destination_mgr){
        .init_destination = offer_room, .empty_output_buffer = on_full, .term_destination = on_end};
    jpeg->dest = &w->destination;

    jpeg->image_width = order->size.width;
    jpeg->image_height = order->size.height;
    jpeg->input_components = (int)order->channels;
    jpeg->in_color_space = order->channels == 1   ? JCS_GRAYSCALE
                           : order->channels == 3 ? JCS_RGB
                                                  : JCS_EXT_RGBX;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, (int)order->quality, TRUE);
    if (order->quality >= FULL_COLOUR_QUALITY)
        jpeg->comp_info[0].h_samp_factor = jpeg->comp_info[0].v_samp_factor = 1;
    if (density_is_known(order->density)) {
        jpeg->density_unit = 1; /* an inch */
        jpeg->X_density = (uint16_t)lround(order->density.x);
        jpeg->Y_density = (uint16_t)lround(order->density.y);
    }
    jpeg_start_compress(jpeg, TRUE);
}

static bool try_writing(writer *w, const encode_order *order, uint8_t *row) {
    if (setjmp(w->escape)) return false;
    start(w, order);
    while (w->jpeg.next_scanline < order->size.height) {
        order->paint(order->context, w->jpeg.next_scanline, row);
        jpeg_write_scanlines(&w->jpeg, (JSAMPROW[]){row}, 1);
    }
    jpeg_finish_compress(&w->jpeg);
    return true;
}

static bool encode_jpeg(const encode_order *order, buffer *out, error *err) {
    writer w = {.out = out, .err = err};
    uint8_t *row = memory_resize(NULL, (size_t)order->size.width * order->channels, err);
    bool ok = row && try_writing(&w, order, row);
    jpeg_destroy_compress(&w.jpeg);
    free(row);
    return ok;
}

const encoder encoder_jpeg = {"JPEG", "image/jpeg", JPEG_MAX_DIMENSION, encode_jpeg};
