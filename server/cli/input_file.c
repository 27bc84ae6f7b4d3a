#include "server/cli/input_file.h"

#include <stdio.h>

#include "base/file.h"

/* Not through /dev/stdin, which cannot be opened if it is a socket. */
static bool read_standard_input(size_t limit, buffer *out, error *err) {
    while (out->size < limit && !feof(stdin) && !ferror(stdin)) {
        size_t wanted = MIN(limit - out->size, 64 * KIB);
        char *room = buffer_reserve(out, wanted);
        out->size += fread(room, 1, wanted, stdin);
    }
    return !ferror(stdin) || error_set(err, ERR_INVALID, "cannot read standard input: %m");
}

bool input_file_read(const char *path, size_t limit, buffer *out, error *err) {
    return is_standard_stream(path) ? read_standard_input(limit, out, err)
                                    : file_read(path, limit, out, err);
}
