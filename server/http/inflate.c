#include "server/http/inflate.h"

#include <libdeflate.h>
#include <strings.h>

typedef enum libdeflate_result unpacker(struct libdeflate_decompressor *, const void *in,
                                        size_t in_size, void *out, size_t room, size_t *read,
                                        size_t *written);

bool encoding_find(const char *header, encoding *out, error *err) {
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

static unpacker *unpacker_for(encoding how, bytes packed) {
    if (how == ENCODING_GZIP) return libdeflate_gzip_decompress_ex;
    /* HTTP's "deflate" has a zlib wrapper, which some clients leave off. */
    const unsigned char *head = (const unsigned char *)packed.data;
    bool wrapped = packed.size >= 2 && (head[0] & 0x0f) == 8 && (head[0] << 8 | head[1]) % 31 == 0;
    return wrapped ? libdeflate_zlib_decompress_ex : libdeflate_deflate_decompress_ex;
}

/* The library cannot resume, so it starts again with four times the room. Pages that it never
 * reaches cost nothing. */
static enum libdeflate_result unpack_member(struct libdeflate_decompressor *d, unpacker *unpack,
                                            bytes *packed, size_t limit, buffer *out) {
    for (size_t room = 8 * packed->size + KIB;; room *= 4) {
        size_t read, written, left = limit - out->size;
        room = MIN(room, left);
        enum libdeflate_result result =
            unpack(d, packed->data, packed->size, buffer_reserve(out, room), room, &read, &written);
        if (result == LIBDEFLATE_SUCCESS) {
            *packed = bytes_after(*packed, read);
            out->size += written;
        }
        if (result != LIBDEFLATE_INSUFFICIENT_SPACE || room == left) return result;
    }
}

bool inflate_body(encoding how, bytes packed, size_t limit, buffer *out, error *err) {
    struct libdeflate_decompressor *d = libdeflate_alloc_decompressor();
    if (!d) return error_set(err, ERR_UNAVAILABLE, "out of memory");
    enum libdeflate_result result;
    /* A gzip file may be several, one after the other. */
    do
        result = unpack_member(d, unpacker_for(how, packed), &packed, limit, out);
    while (result == LIBDEFLATE_SUCCESS && packed.size > 0 && how == ENCODING_GZIP);
    libdeflate_free_decompressor(d);

    if (result == LIBDEFLATE_INSUFFICIENT_SPACE)
        return error_set(err, ERR_TOO_LARGE,
                         "the body decompresses to more than the limit of %zu bytes", limit);
    return (result == LIBDEFLATE_SUCCESS && packed.size == 0) ||
           error_set(err, ERR_INVALID,
                     "the body is not whole %s data, as its Content-Encoding says",
                     how == ENCODING_GZIP ? "gzip" : "deflate");
}
