#include "server/http/url.h"

#include <ctype.h>
#include <stdlib.h>

void url_decode(buffer *out, bytes text) {
    for (size_t i = 0; i < text.size; i++) {
        const unsigned char *at = (const unsigned char *)text.data + i;
        if (*at == '%' && i + 2 < text.size && isxdigit(at[1]) && isxdigit(at[2])) {
            buffer_putc(out, (char)strtol((char[]){(char)at[1], (char)at[2], '\0'}, NULL, 16));
            i += 2;
        } else {
            buffer_putc(out, text.data[i]);
        }
    }
}

void url_encode(buffer *out, bytes text) {
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (isalnum(c) || (c && strchr("-._~", c)))
            buffer_putc(out, (char)c);
        else
            buffer_printf(out, "%%%02X", c);
    }
}
