#include "server/access/credentials.h"

#include "server/event/signals.h"

static void read_again(background_work *w) {
    credentials *c = CONTAINER_OF(w, credentials, reload.background);
    const options *o = c->options;
    credentials_reload *r = &c->reload;
    if (o->api_key_file) keys_read(&r->keys, o->api_key_file, &r->keys_failure);
    if (o->tls_cert) r->tls = certificate_read(o->tls_cert, o->tls_key, &r->tls_failure);
}

static void take_keys(credentials *c) {
    if (c->reload.keys.count == 0) {
        log_error("SIGHUP: keeping the old API keys: %s", c->reload.keys_failure.text);
        return;
    }
    keys_free(&c->keys);
    c->keys = c->reload.keys;
    if (c->keys_changed) c->keys_changed(c);
    log_info("SIGHUP: read %zu API key%s", c->keys.count, plural(c->keys.count));
}

static void take_certificate(credentials *c) {
    if (!c->reload.tls) {
        log_error("SIGHUP: keeping the old TLS certificate: %s", c->reload.tls_failure.text);
        return;
    }
    certificate_release(c->tls);
    c->tls = c->reload.tls;
    log_info("SIGHUP: read the TLS certificate");
}

static void reload(void *context);

static void after_reading(background_work *w) {
    credentials *c = CONTAINER_OF(w, credentials, reload.background);
    if (c->keys.count > 0) take_keys(c);
    if (c->tls) take_certificate(c);
    bool again = c->reload.again;
    c->reload = (credentials_reload){0};
    if (again) reload(c);
}

static void reload(void *context) {
    credentials *c = context;
    if (c->keys.count == 0 && !c->tls) {
        log_info("SIGHUP: there is no key or certificate to read");
    } else if (c->reload.under_way) {
        c->reload.again = true;
    } else if (!background_is_stopping()) {
        c->reload.under_way = true;
        background_start_urgent(&c->reload.background, read_again, after_reading);
    }
}

static bool read_files(credentials *c, error *err) {
    const options *o = c->options;
    if (!o->tls_cert != !o->tls_key)
        return error_set(err, ERR_INVALID,
                         "TLS needs both --tls-cert and --tls-key, which may name the same file");
    return (!o->api_key_file || keys_read(&c->keys, o->api_key_file, err)) &&
           (!o->tls_cert || (c->tls = certificate_read(o->tls_cert, o->tls_key, err)));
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

uint64_t credentials_caller(const credentials *c, const char *authorization) {
    return c->keys.count > 0 && c->options->allow_client_shm ? key_holder(authorization) : 0;
}
