/* WebP, through libwebp, which needs the whole picture at once. */
#include <stdlib.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include "image/encoder.h"
#include "image/exif.h"
#include "image/memory.h"

/* Quick ones, since libwebp takes a second or more for a large photo even so. */
enum { LOSSY_METHOD = 2, LOSSLESS_LEVEL = 1 };

static int on_data(const uint8_t *data, size_t size, const WebPPicture *picture) {
    error ignored;
    if (!memory_reserve(picture->custom_ptr, size, &ignored)) return false;
    buffer_append(picture->custom_ptr, data, size);
    return true;
}

static void paint(const encode_order *order, WebPPicture *picture) {
    size_t channels = order->channels, width = order->size.width;
    uint8_t *row = xmalloc(width * channels);
    for (uint32_t y = 0; y < order->size.height; y++) {
        order->paint(order->context, y, row);
        uint32_t *to = picture->argb + (size_t)y * (size_t)picture->argb_stride;
        for (const uint8_t *p = row; p < row + width * channels; p += channels) {
            uint32_t alpha = channels == 4 ? p[3] : 255;
            *to++ = alpha << 24 | (channels == 1 ? p[0] * 0x010101 : p[0] << 16 | p[1] << 8 | p[2]);
        }
    }
    free(row);
}

static bool configure(const encode_order *order, WebPConfig *config) {
    if (!WebPConfigInit(config)) return false;
    config->thread_level = order->threads > 1;
    if (order->quality == 100) {
        config->exact = true; /* or libwebp puts colours of its choice under hidden pixels */
        return WebPConfigLosslessPreset(config, LOSSLESS_LEVEL);
    }
    config->quality = (float)order->quality;
    config->method = LOSSY_METHOD;
    return true;
}

static bool explain(WebPEncodingError code, error *err) {
    switch (code) {
        case VP8_ENC_OK: /* libwebp gives no cause if memory runs out in its alpha coder */
        case VP8_ENC_ERROR_OUT_OF_MEMORY:
        case VP8_ENC_ERROR_BITSTREAM_OUT_OF_MEMORY:
        case VP8_ENC_ERROR_BAD_WRITE: return memory_ran_out(err);
        case VP8_ENC_ERROR_PARTITION0_OVERFLOW:
        case VP8_ENC_ERROR_PARTITION_OVERFLOW:
        case VP8_ENC_ERROR_FILE_TOO_BIG:
            return error_set(err, ERR_TOO_LARGE,
                             "the result has too much detail for a WebP file; ask for PNG, or a "
                             "lower quality");
        default: return error_set(err, ERR_INTERNAL, "cannot write the WebP file: error %d", code);
    }
}

/* Rewrites the file that `out` holds from `start` on. */
static bool add_density(image_density density, size_t start, buffer *out, error *err) {
    buffer exif = {0};
    exif_write_density(density, &exif);
    WebPMux *mux =
        WebPMuxCreate(&(WebPData){(uint8_t *)out->data + start, out->size - start}, false);
    WebPData whole = {0};
    bool ok = mux &&
              WebPMuxSetChunk(mux, "EXIF", &(WebPData){(uint8_t *)exif.data, exif.size}, false) ==
                  WEBP_MUX_OK &&
              WebPMuxAssemble(mux, &whole) == WEBP_MUX_OK;
    WebPMuxDelete(mux);
    out->size = start;
    ok = ok && memory_reserve(out, whole.size, err);
    if (ok) buffer_append(out, whole.bytes, whole.size);
    WebPDataClear(&whole);
    buffer_free(&exif);
    return ok || memory_ran_out(err);
}

static bool encode_webp(const encode_order *order, buffer *out, error *err) {
    WebPConfig config;
    WebPPicture picture;
    if (!configure(order, &config) || !WebPPictureInit(&picture))
        return error_set(err, ERR_INTERNAL, "libwebp is not the version that inferd was built for");
    picture.use_argb = true;
    picture.width = (int)order->size.width;
    picture.height = (int)order->size.height;
    picture.writer = on_data;
    picture.custom_ptr = out;
    if (!WebPPictureAlloc(&picture)) return memory_ran_out(err);

    paint(order, &picture);
    size_t start = out->size;
    bool ok = WebPEncode(&config, &picture) || explain(picture.error_code, err);
    WebPPictureFree(&picture);
    return ok &&
           (!density_is_known(order->density) || add_density(order->density, start, out, err));
}

const encoder encoder_webp = {"WebP", "image/webp", WEBP_MAX_DIMENSION, encode_webp};
