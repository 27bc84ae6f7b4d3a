#include "server/access/allowed_hosts.h"

#include "config/hosts.h"

/* Kubernetes asks by the pod's address, `inferd health` by --host, and HAProxy with no Host. A page
 * can make a browser send none of those for a name of its own. */
static bool is_probing(const options *o, bytes host, bool was_sent) {
    return host_is_fixed(host) || hosts_include(o->host, host) || (host.size == 0 && !was_sent);
}

bool allowed_hosts_check(const options *o, bytes host, bool was_sent, bool is_probe, error *err) {
    if (!o->allowed_hosts || hosts_include(o->allowed_hosts, host) ||
        (is_probe && is_probing(o, host, was_sent)))
        return true;
    if (host.size == 0)
        return error_set(err, ERR_INVALID, "the request needs one Host header (--allowed-hosts)");
    return error_set(err, ERR_FORBIDDEN, "the host '%.*s' is not one of --allowed-hosts",
                     BYTES_ARG(host));
}
