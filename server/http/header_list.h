/* Headers or parameters, one after another: name, NUL, value, NUL, ... */
#pragma once

#include "base/buffer.h"

static inline void header_list_put(buffer *out, bytes name, bytes value) {
    buffer_append(out, name.data, name.size);
    buffer_putc(out, '\0');
    buffer_append(out, value.data, value.size);
    buffer_putc(out, '\0');
}

/* Cuts the next off `rest`. */
static inline bool header_list_take(bytes *rest, const char **name, const char **value) {
    if (rest->size == 0) return false;
    *name = rest->data;
    *value = *name + strlen(*name) + 1;
    *rest = bytes_after(*rest, (size_t)(*value - *name) + strlen(*value) + 1);
    return true;
}
