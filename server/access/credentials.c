#include "server/access/credentials.h"

#include "server/event/signals.h"

static bool read_certificate(credentials *c, error *err) {
    certificate *fresh = certificate_read(c->options->tls_cert, c->options->tls_key, err);
    if (!fresh) return false;
    certificate_release(c->tls);
    c->tls = fresh;
    return true;
}

static void reload_keys(credentials *c) {
    error err;
    if (keys_read(&c->keys, c->options->api_key_file, &err))
        log_info("SIGHUP: read %zu API key%s", c->keys.count, plural(c->keys.count));
    else
        log_error("SIGHUP: keeping the old API keys: %s", err.text);
}

static void reload_certificate(credentials *c) {
    error err;
    if (read_certificate(c, &err))
        log_info("SIGHUP: read the TLS certificate");
    else
        log_error("SIGHUP: keeping the old TLS certificate: %s", err.text);
}

static void reload(void *context) {
    credentials *c = context;
    if (c->keys.count > 0) reload_keys(c);
    if (c->tls) reload_certificate(c);
    if (c->keys.count == 0 && !c->tls) log_info("SIGHUP: there is no key or certificate to read");
}

static bool read_files(credentials *c, error *err) {
    const options *o = c->options;
    if (!o->tls_cert != !o->tls_key)
        return error_set(err, ERR_INVALID,
                         "TLS needs both --tls-cert and --tls-key, which may name the same file");
    return (!o->api_key_file || keys_read(&c->keys, o->api_key_file, err)) &&
           (!o->tls_cert || read_certificate(c, err));
}

bool credentials_open(credentials *c, const options *o, error *err) {
    *c = (credentials){.options = o};
    signals_on_hangup(reload, c);
    if (read_files(c, err)) return true;
    credentials_close(c);
    return false;
}

void credentials_close(credentials *c) {
    signals_on_hangup(NULL, NULL);
    keys_free(&c->keys);
    certificate_release(c->tls);
}

bool credentials_check(const credentials *c, const char *authorization, error *err) {
    return c->keys.count == 0 || keys_check(&c->keys, authorization, err);
}
