/* Who is let in: the API keys and the TLS certificate, both read again on SIGHUP. */
#pragma once

#include "config/options.h"
#include "server/access/keys.h"
#include "server/api/route.h"
#include "server/http/httpd.h"

typedef struct credentials {
    const options *options;
    key_set keys;     /* empty if none is needed */
    certificate *tls; /* NULL for plain HTTP */
} credentials;

bool credentials_open(credentials *c, const options *o, error *err);
void credentials_close(credentials *c);
/* Warns if other machines can reach `listener` and need no key. */
void credentials_warn_if_exposed(const credentials *c, int listener);

/* `r` is NULL if there is no such route, which only a holder of a key may learn. */
bool credentials_admit(const credentials *c, exchange *x, const route *r, error *err);
/* Whether the request has a key, or needs none. */
bool credentials_trusts(const credentials *c, const exchange *x);
