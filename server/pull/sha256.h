/* SHA-256 in lower-case hex, by GnuTLS, which libmicrohttpd has loaded already. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Zeroed, it stands for a sum that is not known. */
typedef struct sha256 {
    char text[65];
} sha256;

sha256 sha256_of(bytes data);
/* Reads all of an open file. A signal interrupts it. */
bool sha256_of_file(int fd, sha256 *out, error *err);
/* The same for any thread. It gives up when background work is to stop. */
bool sha256_of_path(const char *path, sha256 *out, error *err);
/* False unless `text` is 64 hex digits. */
bool sha256_parse(bytes text, sha256 *out);
