#include "server/pull/sha256.h"

#include <ctype.h>
#include <fcntl.h>
#include <gnutls/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "server/event/background_work.h"
#include "server/event/interrupt.h"

static gnutls_hash_hd_t begin(void) {
    gnutls_hash_hd_t hash;
    int code = gnutls_hash_init(&hash, GNUTLS_DIG_SHA256);
    if (code == 0) return hash;
    log_error("GnuTLS cannot compute SHA-256: %s", gnutls_strerror(code));
    abort();
}

static sha256 finish(gnutls_hash_hd_t hash) {
    uint8_t digest[32];
    gnutls_hash_deinit(hash, digest);
    sha256 out;
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(out.text + 2 * i, 3, "%02x", digest[i]);
    return out;
}

sha256 sha256_of(bytes data) {
    gnutls_hash_hd_t hash = begin();
    gnutls_hash(hash, data.data, data.size);
    return finish(hash);
}

static bool sum_file(int fd, bool (*goes_on)(error *), sha256 *out, error *err) {
    gnutls_hash_hd_t hash = begin();
    char *block = xmalloc(MIB);
    bool ok = true;
    ssize_t got;
    for (off_t at = 0; ok && (got = pread(fd, block, MIB, at)) != 0; at += got) {
        if (got > 0) gnutls_hash(hash, block, (size_t)got);
        ok = got > 0 ? goes_on(err) : error_set(err, ERR_INTERNAL, "cannot read the file: %m");
    }
    free(block);
    *out = finish(hash);
    return ok;
}

static bool has_no_signal(error *err) {
    return wait_unless_stopped(0, err);
}

bool sha256_of_file(int fd, sha256 *out, error *err) {
    return sum_file(fd, has_no_signal, out, err);
}

static bool is_wanted(error *err) {
    return !background_is_stopping() || error_set(err, ERR_CANCELLED, "it was interrupted");
}

bool sha256_of_path(const char *path, sha256 *out, error *err) {
    /* A pipe would never open, and a device might never end. */
    if (!path_is_file(path)) return error_set(err, ERR_INVALID, "%s is no file", path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return error_set(err, ERR_INVALID, "cannot open %s: %m", path);
    bool ok = sum_file(fd, is_wanted, out, err) || error_within(err, "%s", path);
    close(fd);
    return ok;
}

bool sha256_parse(bytes text, sha256 *out) {
    sha256 parsed = {0};
    if (text.size != sizeof parsed.text - 1) return false;
    for (size_t i = 0; i < text.size; i++) {
        if (!isxdigit((unsigned char)text.data[i])) return false;
        parsed.text[i] = (char)tolower((unsigned char)text.data[i]);
    }
    *out = parsed;
    return true;
}
