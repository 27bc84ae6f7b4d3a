#include "server/http/url.h"

#include <ctype.h>
#include <microhttpd.h>

void url_decode(buffer *out, bytes text) {
    size_t start = out->size;
    buffer_append(out, text.data, text.size);
    out->size = start + MHD_http_unescape(buffer_text(out) + start);
}

static void encode(buffer *out, bytes text, const char *kept) {
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (isalnum(c) || (c && strchr(kept, c)))
            buffer_putc(out, (char)c);
        else
            buffer_printf(out, "%%%02X", c);
    }
}

void url_encode(buffer *out, bytes text) {
    encode(out, text, "-._~");
}

void url_encode_path(buffer *out, bytes path) {
    encode(out, path, "-._~/");
}
