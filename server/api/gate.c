#include "server/api/gate.h"

#include "server/http/listener.h"
#include "server/signals.h"

static bool read_certificate(gate *g, error *err) {
    credentials *fresh = credentials_read(g->options->tls_cert, g->options->tls_key, err);
    if (!fresh) return false;
    credentials_release(g->tls);
    g->tls = fresh;
    return true;
}

static void reload_keys(gate *g) {
    error err;
    if (keys_read(&g->keys, g->options->api_key_file, &err))
        log_info("SIGHUP: read %zu API key%s", g->keys.count, plural(g->keys.count));
    else
        log_error("SIGHUP: keeping the old API keys: %s", err.text);
}

static void reload_certificate(gate *g) {
    error err;
    if (read_certificate(g, &err))
        log_info("SIGHUP: read the TLS certificate");
    else
        log_error("SIGHUP: keeping the old TLS certificate: %s", err.text);
}

static void reload(void *context) {
    gate *g = context;
    if (g->keys.count > 0) reload_keys(g);
    if (g->tls) reload_certificate(g);
    if (g->keys.count == 0 && !g->tls) log_info("SIGHUP: there is no key or certificate to read");
}

static bool read_files(gate *g, error *err) {
    const options *o = g->options;
    if (!o->tls_cert != !o->tls_key)
        return error_set(err, ERR_INVALID,
                         "TLS needs both --tls-cert and --tls-key, which may name the same file");
    return (!o->api_key_file || keys_read(&g->keys, o->api_key_file, err)) &&
           (!o->tls_cert || read_certificate(g, err));
}

bool gate_open(gate *g, const options *o, error *err) {
    *g = (gate){.options = o};
    signals_on_hangup(reload, g);
    if (read_files(g, err)) return true;
    gate_close(g);
    return false;
}

void gate_close(gate *g) {
    signals_on_hangup(NULL, NULL);
    keys_free(&g->keys);
    credentials_release(g->tls);
}

void gate_warn_if_exposed(const gate *g, int listener) {
    if (g->keys.count == 0 && !listener_is_loopback(listener))
        log_warning("anyone who can reach %s can use this server; ask for a key with "
                    "--api-key-file",
                    g->options->host);
}

static bool check_key(const gate *g, const exchange *x, error *err) {
    return g->keys.count == 0 || keys_check(&g->keys, exchange_header(x, "Authorization"), err);
}

bool gate_admit(const gate *g, exchange *x, const route *r, error *err) {
    if (r && route_is(r, IS_PROBE)) return true;
    return exchange_check_room(x, err) && ((r && route_is(r, IS_PUBLIC)) || check_key(g, x, err));
}

bool gate_trusts(const gate *g, const exchange *x) {
    error ignored;
    return check_key(g, x, &ignored);
}
