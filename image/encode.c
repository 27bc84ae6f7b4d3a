#include "image/encode.h"

#include "image/encoder.h"

enum { DEFAULT_QUALITY = 90 };

static const encoder *const encoders[] = {
    [ENCODING_PNG] = &encoder_png,
    [ENCODING_WEBP] = &encoder_webp,
    [ENCODING_JPEG] = &encoder_jpeg,
};

const char *encoding_media_type(image_encoding encoding) {
    return encoders[encoding]->media_type;
}

bool encoding_check_size(image_encoding encoding, image_size size, error *err) {
    const encoder *e = encoders[encoding];
    if (!image_check_size(size.width, size.height, err)) return false;
    return MAX(size.width, size.height) <= e->max_side ||
           error_set(err, ERR_TOO_LARGE,
                     "the result is %ux%u, and a %s file's limit is %u pixels a side; ask for PNG",
                     size.width, size.height, e->name, e->max_side);
}

bool encode(const encode_order *order, buffer *out, error *err) {
    if (!encoding_check_size(order->encoding, order->size, err)) return false;
    encode_order complete = *order;
    complete.quality = order->quality ? MIN(order->quality, 100) : DEFAULT_QUALITY;

    size_t before = out->size;
    if (encoders[order->encoding]->encode(&complete, out, err)) return true;
    out->size = before;
    return false;
}
