#include "server/access/keys.h"

#include <ctype.h>
#include <gnutls/crypto.h>
#include <stdlib.h>

#include "base/text.h"
#include "config/text_file.h"

#define SCHEME "Bearer "
#define BLANKS " \t"

typedef struct digest {
    uint64_t words[4];
} digest;

static bool digest_of(bytes key, digest *out, error *err) {
    return gnutls_hash_fast(GNUTLS_DIG_SHA256, key.data, key.size, out) == 0 ||
           error_set(err, ERR_INTERNAL, "GnuTLS cannot compute SHA-256");
}

static bool add_line(key_set *keys, const char *line, error *err) {
    line += strspn(line, BLANKS);
    if (!*line || *line == '#') return true;
    for (const char *c = line; *c; c++)
        if (!isgraph((unsigned char)*c))
            return error_set(err, ERR_INVALID,
                             "a key must be printable ASCII with no blanks in it");
    return digest_of(bytes_of(line), &keys->digests[keys->count++], err);
}

bool keys_read(key_set *keys, const char *path, error *err) {
    line_list lines;
    bool ok = text_file_read_lines(path, &lines, err);
    key_set fresh = {.digests = xcalloc(lines.count + 1, sizeof(digest))};
    for (size_t i = 0; ok && i < lines.count; i++)
        ok = add_line(&fresh, lines.items[i], err) || error_within(err, "%s line %zu", path, i + 1);
    line_list_free(&lines);
    if (ok && fresh.count == 0)
        ok = error_set(err, ERR_INVALID, "%s holds no key; write one a line", path);

    keys_free(ok ? keys : &fresh);
    if (ok) *keys = fresh;
    return ok || error_within(err, "--api-key-file");
}

void keys_free(key_set *keys) {
    free(keys->digests);
    *keys = (key_set){0};
}

/* Looks at every word of every digest, whatever it finds. */
static bool holds(const key_set *keys, const digest *given) {
    unsigned matches = 0;
    for (const digest *known = keys->digests; known < keys->digests + keys->count; known++) {
        uint64_t difference = 0;
        for (size_t i = 0; i < COUNT_OF(known->words); i++)
            difference |= known->words[i] ^ given->words[i];
        matches += difference == 0;
    }
    return matches > 0;
}

static bytes key_in(const char *authorization) {
    return bytes_trimmed(bytes_of(authorization + strlen(SCHEME)));
}

bool keys_check(const key_set *keys, const char *authorization, error *err) {
    if (!authorization || !bytes_start_like(bytes_of(authorization), SCHEME))
        return error_set(err, ERR_UNAUTHORIZED,
                         "an API key is needed; send the header 'Authorization: Bearer KEY'");
    digest given;
    return digest_of(key_in(authorization), &given, err) &&
           (holds(keys, &given) ||
            error_set(err, ERR_UNAUTHORIZED, "the API key is not one that this server accepts"));
}

static uint64_t holder_of(const digest *d) {
    return d->words[0] | 1;
}

uint64_t key_holder(const char *authorization) {
    digest given = {0};
    digest_of(key_in(authorization), &given, &(error){0});
    return holder_of(&given);
}

bool keys_have_holder(const key_set *keys, uint64_t holder) {
    for (size_t i = 0; i < keys->count; i++)
        if (holder_of(&keys->digests[i]) == holder) return true;
    return false;
}
