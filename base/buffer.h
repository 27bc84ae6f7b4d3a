/* `bytes` is a borrowed view; `buffer` is an owned array that grows. Zeroed, both are empty. */
#pragma once

#include <string.h>

#include "base/error.h"

typedef struct bytes {
    const char *data;
    size_t size;
} bytes;

/* For "%.*s". Long text is cut, so that quoting a user can't crowd out the rest of a message. */
#define BYTES_ARG(view) (int)MIN((view).size, 100), (view).data

static inline bytes bytes_of(const char *text) {
    return (bytes){text, strlen(text)};
}

static inline bytes bytes_after(bytes view, size_t skip) {
    return (bytes){view.data + skip, view.size - skip};
}

static inline bool bytes_start_with(bytes view, bytes prefix) {
    return view.size >= prefix.size &&
           (prefix.size == 0 || memcmp(view.data, prefix.data, prefix.size) == 0);
}

static inline bool bytes_equal(bytes a, bytes b) {
    return a.size == b.size && bytes_start_with(a, b);
}

static inline bool bytes_are(bytes view, const char *text) {
    return bytes_equal(view, bytes_of(text));
}

/* For sorting. */
static inline int bytes_compare(bytes a, bytes b) {
    size_t shared = MIN(a.size, b.size);
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

typedef struct buffer {
    char *data;
    size_t size, capacity;
} buffer;

void buffer_grow(buffer *b, size_t more);
/* For sizes that a client decides: makes room for exactly `more` bytes, unless it cannot. */
bool buffer_try_reserve(buffer *b, size_t more, error *err);
void buffer_printf(buffer *b, const char *format, ...) PRINTF_LIKE(2);
void buffer_free(buffer *b);

/* Returns room for `more` bytes past the end. Add to `size` what you wrote there. */
static inline char *buffer_reserve(buffer *b, size_t more) {
    if (!b->data || b->capacity - b->size < more) buffer_grow(b, more);
    return b->data + b->size;
}

static inline void buffer_append(buffer *b, const void *data, size_t size) {
    if (size == 0) return;
    memcpy(buffer_reserve(b, size), data, size);
    b->size += size;
}

static inline void buffer_puts(buffer *b, const char *text) {
    buffer_append(b, text, strlen(text));
}

static inline void buffer_putc(buffer *b, char c) {
    buffer_append(b, &c, 1);
}

/* The contents as a C string. The NUL is not counted in `size`. */
static inline char *buffer_text(buffer *b) {
    *buffer_reserve(b, 1) = '\0';
    return b->data;
}

static inline bytes buffer_view(const buffer *b) {
    return (bytes){b->data ? b->data : "", b->size};
}
