/* API keys. Only their digests are kept, and no message ever quotes one. */
#pragma once

#include "base/error.h"

typedef struct key_set {
    struct digest *digests;
    size_t count;
} key_set;

/* Replaces the keys with those of a file, one a line, or on failure leaves them as they are. */
bool keys_read(key_set *keys, const char *path, error *err);
void keys_free(key_set *keys);

/* Takes an Authorization header, or NULL. How long it takes says nothing of any key. */
bool keys_check(const key_set *keys, const char *authorization, error *err);

/* A number other than 0 that stands for the key in a header that has passed. */
uint64_t key_holder(const char *authorization);
bool keys_have_holder(const key_set *keys, uint64_t holder);
