/* Who is let in: the API keys and the TLS certificates, all read again on SIGHUP. */
#pragma once

#include "config/options.h"
#include "server/access/certificate.h"
#include "server/access/keys.h"
#include "server/event/background_work.h"

/* What SIGHUP has read, away from the loop. */
typedef struct credentials_reload {
    background_work background;
    bool under_way, again;
    key_set keys;
    certificate *tls, *grpc_tls;
    error keys_failure, tls_failure, grpc_tls_failure;
} credentials_reload;

typedef struct credentials {
    const options *options;
    key_set keys;          /* empty if none is needed */
    certificate *tls;      /* NULL for plain HTTP */
    certificate *grpc_tls; /* NULL unless gRPC has one of its own, as Triton gives it */
    credentials_reload reload;
    /* Told when the keys have been read again, unless it is NULL. */
    void (*keys_changed)(struct credentials *c);
} credentials;

/* Close them whether this succeeds or not. */
bool credentials_open(credentials *c, const options *o, error *err);
/* Background work must have finished. */
void credentials_close(credentials *c);

/* Takes an Authorization header, or NULL. Succeeds too if no key is needed. */
bool credentials_check(const credentials *c, const char *authorization, error *err);
/* For a request's `caller`, from a header that has passed. It is 0 unless there are keys and also
 * shared memory, which alone tells their holders apart. */
uint64_t credentials_caller(const credentials *c, const char *authorization);
