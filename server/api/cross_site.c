#include "server/api/cross_site.h"

#include <strings.h>

#include "config/hosts.h"
#include "server/api/cors.h"

/* Kubernetes asks by the pod's address, `inferd health` by --host, and HAProxy with no Host. A page
 * can make a browser send none of those for a name of its own. */
static bool is_probing(const options *o, const exchange *x) {
    bytes host = exchange_host(x);
    return host_is_fixed(host) || hosts_include(o->host, host) ||
           (host.size == 0 && !exchange_header(x, "Host"));
}

static bool check_host(const options *o, const exchange *x, const route *r, error *err) {
    bytes host = exchange_host(x);
    if (!o->allowed_hosts || hosts_include(o->allowed_hosts, host) ||
        (r && route_is(r, IS_PROBE) && is_probing(o, x)))
        return true;
    if (host.size == 0)
        return error_set(err, ERR_INVALID, "the request needs one Host header (--allowed-hosts)");
    return error_set(err, ERR_FORBIDDEN, "the host '%.*s' is not one of --allowed-hosts",
                     BYTES_ARG(host));
}

/* A browser's own verdict holds even where a proxy rewrites Host, but it is sent only to HTTPS and
 * to localhost. The scheme is not compared, since a proxy may have ended TLS. */
static bool is_own_origin(const exchange *x, const char *origin) {
    const char *verdict = exchange_header(x, "Sec-Fetch-Site");
    if (verdict) return strcmp(verdict, "same-origin") == 0;
    const char *scheme_end = strstr(origin, "://");
    const char *named = scheme_end ? scheme_end + strlen("://") : "";
    bytes host = exchange_host(x);
    return *named && strlen(named) == host.size && strncasecmp(named, host.data, host.size) == 0;
}

/* A browser sends a plain POST without asking first, and only hides the reply from the page. */
static bool check_origin(const options *o, const exchange *x, error *err) {
    const char *origin = exchange_header(x, "Origin");
    return !origin || is_own_origin(x, origin) || cors_allows(o->cors, origin) ||
           error_set(err, ERR_FORBIDDEN,
                     "a page from %.100s may not change this server; allow it with --cors", origin);
}

bool cross_site_check(const options *o, const exchange *x, const route *r, error *err) {
    return check_host(o, x, r, err) &&
           (!r || !route_is(r, CHANGES_STATE) || check_origin(o, x, err));
}
