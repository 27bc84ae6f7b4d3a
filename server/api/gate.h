/* Who is let in: the API keys and the TLS certificate, both read again on SIGHUP. */
#pragma once

#include "config/options.h"
#include "server/api/keys.h"
#include "server/api/route.h"
#include "server/http/httpd.h"

typedef struct gate {
    const options *options;
    key_set keys;     /* empty if none is needed */
    credentials *tls; /* NULL for plain HTTP */
} gate;

bool gate_open(gate *g, const options *o, error *err);
void gate_close(gate *g);
/* Warns if other machines can reach `listener` and need no key. */
void gate_warn_if_exposed(const gate *g, int listener);

/* `r` is NULL if there is no such route, which only a holder of a key may learn. */
bool gate_admit(const gate *g, exchange *x, const route *r, error *err);
/* Whether the request has a key, or needs none. */
bool gate_trusts(const gate *g, const exchange *x);
