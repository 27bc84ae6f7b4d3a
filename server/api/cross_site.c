#include "server/api/cross_site.h"

#include "base/text.h"
#include "server/access/allowed_hosts.h"
#include "server/api/cors.h"

/* A browser's own verdict holds even where a proxy rewrites Host, but it is sent only to HTTPS and
 * to localhost. The scheme is not compared, since a proxy may have ended TLS. */
static bool is_own_origin(const exchange *x, const char *origin) {
    const char *verdict = exchange_header(x, "Sec-Fetch-Site");
    if (verdict) return strcmp(verdict, "same-origin") == 0;
    const char *scheme_end = strstr(origin, "://");
    const char *named = scheme_end ? scheme_end + strlen("://") : "";
    return *named && bytes_are_like(exchange_host(x), named);
}

/* A browser sends a plain POST without asking first, and only hides the reply from the page. */
static bool check_origin(const options *o, const exchange *x, error *err) {
    const char *origin = exchange_header(x, "Origin");
    return !origin || is_own_origin(x, origin) || cors_allows(o->cors, origin) ||
           error_set(err, ERR_FORBIDDEN,
                     "a page from %.100s may not change this server; allow it with --cors", origin);
}

bool cross_site_check(const options *o, const exchange *x, const route *r, error *err) {
    return allowed_hosts_check(o, exchange_host(x), exchange_header(x, "Host"),
                               r && route_is(r, IS_PROBE), err) &&
           (!r || !route_is(r, CHANGES_STATE) || check_origin(o, x, err));
}
