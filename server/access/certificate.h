/* A server's certificate and key. A connection keeps the pair that it began with, so the pair can
 * be replaced at any time. */
#pragma once

#include <gnutls/gnutls.h>

#include "base/error.h"

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

typedef struct certificate certificate;

/* Two PEM files, which may be the same one, and the flags that name them. */
typedef struct certificate_files {
    const char *chain, *key;
    const char *chain_flag, *key_flag;
} certificate_files;

certificate *certificate_read(const certificate_files *files, error *err);
/* For any thread. They must be held for as long as the session lasts. */
void certificate_present(const certificate *c, gnutls_session_t session);
certificate *certificate_hold(certificate *c);
/* Accepts NULL. */
void certificate_release(certificate *c);
