#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 256 };

void buffer_grow(buffer *b, size_t more) {
    size_t needed = more > SIZE_MAX - b->size ? SIZE_MAX : b->size + more;
    b->capacity = MAX(needed, MAX(b->capacity * 2, FIRST_CAPACITY));
    b->data = xrealloc(b->data, b->capacity, 1);
}

bool buffer_try_reserve(buffer *b, size_t more, error *err) {
    if (b->data && b->capacity - b->size >= more) return true;
    char *data = more < SIZE_MAX - b->size ? realloc(b->data, MAX(b->size + more, 1)) : NULL;
    if (!data)
        return error_set(err, ERR_UNAVAILABLE,
                         "the server is out of memory for %zu more bytes; try again shortly", more);
    b->data = data;
    b->capacity = b->size + more;
    return true;
}

void buffer_printf(buffer *b, const char *format, ...) {
    for (size_t wanted = 1;;) {
        char *at = buffer_reserve(b, wanted);
        size_t room = b->capacity - b->size;
        va_list args;
        va_start(args, format);
        int size = vsnprintf(at, room, format, args);
        va_end(args);
        if (size < 0) return;
        if ((size_t)size < room) {
            b->size += (size_t)size;
            return;
        }
        wanted = (size_t)size + 1;
    }
}

void buffer_free(buffer *b) {
    free(b->data);
    *b = (buffer){0};
}
