/* A server's certificate and key. A connection keeps the pair that it began with, so the pair can
 * be replaced at any time. */
#pragma once

#include <gnutls/gnutls.h>

#include "base/error.h"

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

typedef struct certificate certificate;

/* Reads two PEM files, which may be the same one. */
certificate *certificate_read(const char *chain_path, const char *key_path, error *err);
/* Has a session present them, and returns a reference that must outlive it. */
certificate *certificate_lend(certificate *c, gnutls_session_t session);
/* Accepts NULL. */
void certificate_release(certificate *c);
