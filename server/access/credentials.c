#include "server/access/credentials.h"

#include "server/event/signals.h"

static certificate *read_shared_certificate(const options *o, error *err) {
    return certificate_read(
        &(certificate_files){o->tls_cert, o->tls_key, "--tls-cert", "--tls-key"}, err);
}

static certificate *read_grpc_certificate(const options *o, error *err) {
    return certificate_read(&(certificate_files){o->grpc_server_cert, o->grpc_server_key,
                                                 "--grpc-server-cert", "--grpc-server-key"},
                            err);
}

static bool grpc_has_its_own(const options *o) {
    return o->grpc_use_ssl && (o->grpc_server_cert || o->grpc_server_key || !o->tls_cert);
}

static void read_again(background_work *w) {
    credentials *c = CONTAINER_OF(w, credentials, reload.background);
    const options *o = c->options;
    credentials_reload *r = &c->reload;
    if (o->api_key_file) keys_read(&r->keys, o->api_key_file, &r->keys_failure);
    if (o->tls_cert) r->tls = read_shared_certificate(o, &r->tls_failure);
    if (grpc_has_its_own(o)) r->grpc_tls = read_grpc_certificate(o, &r->grpc_tls_failure);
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

static void take_certificate(certificate **current, certificate *fresh, const error *failure) {
    if (!fresh) {
        log_error("SIGHUP: keeping the old TLS certificate: %s", failure->text);
        return;
    }
    certificate_release(*current);
    *current = fresh;
    log_info("SIGHUP: read the TLS certificate");
}

static void reload(void *context);

static void after_reading(background_work *w) {
    credentials *c = CONTAINER_OF(w, credentials, reload.background);
    if (c->keys.count > 0) take_keys(c);
    if (c->tls) take_certificate(&c->tls, c->reload.tls, &c->reload.tls_failure);
    if (c->grpc_tls)
        take_certificate(&c->grpc_tls, c->reload.grpc_tls, &c->reload.grpc_tls_failure);
    bool again = c->reload.again;
    c->reload = (credentials_reload){0};
    if (again) reload(c);
}

static void reload(void *context) {
    credentials *c = context;
    if (c->keys.count == 0 && !c->tls && !c->grpc_tls) {
        log_info("SIGHUP: there is no key or certificate to read");
    } else if (c->reload.under_way) {
        c->reload.again = true;
    } else if (!background_is_stopping()) {
        c->reload.under_way = true;
        background_start_urgent(&c->reload.background, read_again, after_reading);
    }
}

bool credentials_open(credentials *c, const options *o, error *err) {
    *c = (credentials){.options = o};
    signals_on_hangup(reload, c);
    if (!o->grpc_use_ssl && (o->grpc_server_cert || o->grpc_server_key))
        log_warning("--grpc-server-cert and --grpc-server-key do nothing without --grpc-use-ssl");
    return (!(o->tls_cert || o->tls_key) || (c->tls = read_shared_certificate(o, err))) &&
           (!grpc_has_its_own(o) || (c->grpc_tls = read_grpc_certificate(o, err))) &&
           (!o->api_key_file || keys_read(&c->keys, o->api_key_file, err));
}

void credentials_close(credentials *c) {
    signals_on_hangup(NULL, NULL);
    keys_free(&c->keys);
    certificate_release(c->tls);
    certificate_release(c->grpc_tls);
}

bool credentials_check(const credentials *c, const char *authorization, error *err) {
    return c->keys.count == 0 || keys_check(&c->keys, authorization, err);
}

uint64_t credentials_caller(const credentials *c, const char *authorization) {
    return c->keys.count > 0 && c->options->allow_client_shm ? key_holder(authorization) : 0;
}
