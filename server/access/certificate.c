#include "server/access/certificate.h"

#include <gnutls/x509.h>
#include <stdlib.h>

#include "base/log.h"
#include "config/text_file.h"

enum { LONGEST_CHAIN = 16 };

struct certificate {
    size_t references;
    gnutls_certificate_credentials_t pair;
};

typedef struct chain {
    gnutls_x509_crt_t links[LONGEST_CHAIN];
    unsigned count;
} chain;

static gnutls_datum_t datum_of(buffer *text) {
    return (gnutls_datum_t){(unsigned char *)buffer_text(text), (unsigned)text->size};
}

static bool parse_chain(const char *path, buffer *text, chain *out, error *err) {
    gnutls_datum_t pem = datum_of(text);
    int count = gnutls_x509_crt_list_import(out->links, &(unsigned){LONGEST_CHAIN}, &pem,
                                            GNUTLS_X509_FMT_PEM,
                                            GNUTLS_X509_CRT_LIST_IMPORT_FAIL_IF_EXCEED);
    if (count <= 0)
        return error_set(err, ERR_INVALID,
                         "%s must hold certificates as PEM, the server's own first: %s", path,
                         gnutls_strerror(count));
    out->count = (unsigned)count;
    if (gnutls_x509_crt_get_expiration_time(out->links[0]) < time(NULL))
        log_warning("the certificate in %s has expired; renew it, and send SIGHUP", path);
    return true;
}

static bool parse_key(const char *path, buffer *text, gnutls_x509_privkey_t out, error *err) {
    gnutls_datum_t pem = datum_of(text);
    if (strstr(text->data, "ENCRYPTED"))
        return error_set(err, ERR_INVALID,
                         "%s has a passphrase; take it off with 'openssl pkey -in %s'", path, path);
    return gnutls_x509_privkey_import2(out, &pem, GNUTLS_X509_FMT_PEM, NULL, 0) == 0 ||
           error_set(err, ERR_INVALID, "%s must hold a private key as PEM", path);
}

static bool read_chain(const char *path, chain *out, error *err) {
    buffer text = {0};
    bool ok = text_file_read(path, &text, err) && parse_chain(path, &text, out, err);
    buffer_free(&text);
    return ok;
}

static bool read_key(const char *path, gnutls_x509_privkey_t out, error *err) {
    buffer text = {0};
    bool ok = text_file_read(path, &text, err) && parse_key(path, &text, out, err);
    buffer_free(&text);
    return ok;
}

static bool join(certificate *c, const certificate_files *files, chain *certificates,
                 gnutls_x509_privkey_t key, error *err) {
    int failure = gnutls_certificate_set_x509_key(c->pair, certificates->links,
                                                  (int)certificates->count, key);
    if (failure == GNUTLS_E_CERTIFICATE_KEY_MISMATCH)
        return error_set(err, ERR_INVALID, "%s is not the key of the first certificate in %s",
                         files->key_flag, files->chain_flag);
    return failure >= 0 || error_set(err, ERR_INVALID, "cannot use %s and %s: %s",
                                     files->chain_flag, files->key_flag, gnutls_strerror(failure));
}

certificate *certificate_read(const certificate_files *files, error *err) {
    if (!files->chain || !files->key) {
        error_format(err, ERR_INVALID, "TLS needs both %s and %s, which may name the same file",
                     files->chain_flag, files->key_flag);
        return NULL;
    }
    certificate *c = xcalloc(1, sizeof *c);
    c->references = 1;
    chain certificates = {0};
    gnutls_x509_privkey_t key = NULL;
    bool ok = gnutls_certificate_allocate_credentials(&c->pair) == 0 &&
              gnutls_x509_privkey_init(&key) == 0;
    if (!ok) error_format(err, ERR_INTERNAL, "cannot start GnuTLS");
    ok = ok &&
         (read_chain(files->chain, &certificates, err) ||
          error_within(err, "%s", files->chain_flag)) &&
         (read_key(files->key, key, err) || error_within(err, "%s", files->key_flag)) &&
         join(c, files, &certificates, key, err);

    gnutls_x509_privkey_deinit(key);
    for (unsigned i = 0; i < certificates.count; i++)
        gnutls_x509_crt_deinit(certificates.links[i]);
    if (ok) return c;
    certificate_release(c);
    return NULL;
}

void certificate_present(const certificate *c, gnutls_session_t session) {
    gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, c->pair);
}

certificate *certificate_hold(certificate *c) {
    c->references++;
    return c;
}

void certificate_release(certificate *c) {
    if (!c || --c->references > 0) return;
    if (c->pair) gnutls_certificate_free_credentials(c->pair);
    free(c);
}
