#include "server/client/web.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/progress.h"
#include "server/client/url_parts.h"
#include "server/event/interrupt.h"

#define FIRST_PAUSE (500 * MILLISECOND)

enum { MOST_REDIRECTS = 10, MOST_TRIES = 5, LONGEST_RETRY_AFTER = 300 };

static bool judge(const char *url, sink *body, answer *a, error *err) {
    bytes host = url_host(url);
    if (a->status == 200 || a->status == 206) {
        a->may_pass = body && body->held < body->expected;
        return !a->may_pass ||
               error_set(err, ERR_UNAVAILABLE, "%.*s sent only %s of %s", BYTES_ARG(host),
                         size_text(body->held).text, size_text(body->expected).text);
    }
    bool refuses_range = a->status == 416 && body && body->held > 0;
    if (refuses_range) body->held = 0;
    a->may_pass = refuses_range || a->status == 408 || a->status == 429 || a->status == 500 ||
                  (a->status >= 502 && a->status <= 504);
    return error_set(err, ERR_UNAVAILABLE, "%.*s answered with HTTP status %ld%s", BYTES_ARG(host),
                     a->status, a->status == 429 ? ", too many requests" : "");
}

static bool may_follow(const char *from, const char *to, int redirects, error *err) {
    bool loses_tls = bytes_start_with(bytes_of(from), bytes_of("https:")) &&
                     !bytes_start_with(bytes_of(to), bytes_of("https:"));
    const char *problem = redirects == MOST_REDIRECTS ? "too many times"
                          : !url_is_web(to)           ? "to an address that is not HTTP"
                          : loses_tls                 ? "from HTTPS to plain HTTP"
                                                      : NULL;
    return !problem ||
           error_set(err, ERR_UNAVAILABLE, "%.*s redirects %s", BYTES_ARG(url_host(from)), problem);
}

static bool describes_file(const char *url, const answer *redirect) {
    return *redirect->linked_etag &&
           (redirect->linked_size > 0 || !url_same_origin(url, redirect->location));
}

static bool try_once(const web *w, const char *first, sink *body, answer *a, error *err) {
    char *url = xstrdup(first);
    bool ok;
    for (int redirects = 0;; redirects++) {
        const char *token = w->home && url_same_origin(url, w->home) ? w->token : NULL;
        if (!(ok = transfer(w->client, url, token, body, a, err))) break;
        if (!a->location) {
            if (!url_same_origin(url, first)) *a->etag = '\0';
            ok = judge(url, body, a, err);
            break;
        }
        if (!body && describes_file(url, a)) break;
        if (!(ok = may_follow(url, a->location, redirects, err))) break;
        free(url);
        url = xstrdup(a->location);
    }
    free(url);
    return ok;
}

bool web_get(const web *w, const char *url, sink *body, answer *out, error *err) {
    uint64_t furthest = body ? body->held : 0;
    for (int failures = 0; !try_once(w, url, body, out, err);) {
        if (!out->may_pass) return false;
        /* A bad line may break any number of times, so long as the file grows. */
        if (body && body->held > furthest) {
            furthest = body->held;
            failures = 0;
        }
        uint64_t pause = MAX(FIRST_PAUSE << failures, out->retry_after * SECOND);
        if (++failures == MOST_TRIES || out->retry_after > LONGEST_RETRY_AFTER) {
            error cause = *err;
            return error_set(err, cause.kind, "%s; try again later", cause.text);
        }
        progress_clear();
        log_warning("%s; trying again in %g s", err->text, clock_seconds(pause));
        if (!wait_unless_stopped(pause, err)) return false;
    }
    return true;
}

bool web_head(const web *w, const char *url, answer *out, error *err) {
    return web_get(w, url, NULL, out, err);
}
