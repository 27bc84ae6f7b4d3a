/* A file that a command reads, which may be its standard input. For any thread. */
#pragma once

#include "base/buffer.h"

#define STANDARD_STREAM "-"

static inline bool is_standard_stream(const char *path) {
    return strcmp(path, STANDARD_STREAM) == 0;
}

/* For messages. */
static inline const char *input_file_title(const char *path) {
    return is_standard_stream(path) ? "standard input" : path;
}

/* As file_read(). */
bool input_file_read(const char *path, size_t limit, buffer *out, error *err);
