#include "server/http/inflate.h"

#include <libdeflate.h>
#include <strings.h>

typedef enum libdeflate_result unpacker(struct libdeflate_decompressor *, const void *in,
                                        size_t in_size, void *out, size_t room, size_t *read,
                                        size_t *written);

bool encoding_find(const char *header, body_encoding *out, error *err) {
    if (!header || !*header || strcasecmp(header, "identity") == 0)
        *out = ENCODING_NONE;
    else if (strcasecmp(header, "gzip") == 0 || strcasecmp(header, "x-gzip") == 0)
        *out = ENCODING_GZIP;
    else if (strcasecmp(header, "deflate") == 0)
        *out = ENCODING_DEFLATE;
    else
        return error_set(err, ERR_UNSUPPORTED,
                         "Content-Encoding '%.40s' is not supported; use gzip or deflate", header);
    return true;
}

static unpacker *unpacker_for(body_encoding how, bytes packed) {
    if (how == ENCODING_GZIP) return libdeflate_gzip_decompress_ex;
    /* HTTP's "deflate" has a zlib wrapper, which some clients leave off. */
    const unsigned char *head = (const unsigned char *)packed.data;
    bool wrapped = packed.size >= 2 && (head[0] & 0x0f) == 8 && (head[0] << 8 | head[1]) % 31 == 0;
    return wrapped ? libdeflate_zlib_decompress_ex : libdeflate_deflate_decompress_ex;
}

static inflate_result fail_corrupt(body_encoding how, error *err) {
    error_format(err, ERR_INVALID, "the body is not whole %s data, as its Content-Encoding says",
                 how == ENCODING_GZIP ? "gzip" : "deflate");
    return INFLATE_FAILED;
}

/* libdeflate cannot resume, so it starts again with twice the room. */
static inflate_result unpack_member(struct libdeflate_decompressor *d, body_encoding how,
                                    bytes *packed, const inflate_room *room, buffer *out,
                                    error *err) {
    for (size_t more = 4 * packed->size + KIB;; more *= 2) {
        size_t read, written, left = room->limit - out->size;
        more = MIN(more, left);
        if (!room->make(room->context, out, more, err)) return INFLATE_FAILED;
        enum libdeflate_result result = unpacker_for(how, *packed)(
            d, packed->data, packed->size, out->data + out->size, more, &read, &written);
        if (result == LIBDEFLATE_SUCCESS) {
            *packed = bytes_after(*packed, read);
            out->size += written;
            return INFLATE_DONE;
        }
        if (result != LIBDEFLATE_INSUFFICIENT_SPACE) return fail_corrupt(how, err);
        if (more == left) return INFLATE_PAST_LIMIT;
    }
}

inflate_result inflate_body(body_encoding how, bytes packed, const inflate_room *room, buffer *out,
                            error *err) {
    struct libdeflate_decompressor *d = libdeflate_alloc_decompressor();
    if (!d) {
        error_format(err, ERR_UNAVAILABLE, "out of memory");
        return INFLATE_FAILED;
    }
    inflate_result result;
    /* A gzip file may be several, one after the other. */
    do
        result = unpack_member(d, how, &packed, room, out, err);
    while (result == INFLATE_DONE && packed.size > 0 && how == ENCODING_GZIP);
    libdeflate_free_decompressor(d);
    return result == INFLATE_DONE && packed.size > 0 ? fail_corrupt(how, err) : result;
}
