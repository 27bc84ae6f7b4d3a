#include "server/pull/sha256.h"

#include <ctype.h>
#include <gnutls/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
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

bool sha256_of_file(int fd, sha256 *out, error *err) {
    gnutls_hash_hd_t hash = begin();
    char *block = xmalloc(MIB);
    bool ok = true;
    ssize_t got;
    for (off_t at = 0; ok && (got = pread(fd, block, MIB, at)) != 0; at += got) {
        if (got > 0) gnutls_hash(hash, block, (size_t)got);
        ok = got > 0 ? wait_unless_stopped(0, err)
                     : error_set(err, ERR_INTERNAL, "cannot read the download back: %m");
    }
    free(block);
    *out = finish(hash);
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
