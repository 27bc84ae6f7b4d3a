/* What inferd reads of a request's head once libmicrohttpd has split it: framing, ids, traceparent,
 * the route and percent-encoding. The input is "METHOD PATH VERSION" and then a header a line.
 *
 * An accepted head has one meaning for the length of its body, and whatever is echoed or logged is
 * printable. Encoding a URL and decoding it gives it back. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "config/hosts.h"
#include "fuzz.h"
#include "server/api/route.h"
#include "server/http/head.h"
#include "server/http/reply.h"
#include "server/http/request_id.h"
#include "server/http/url.h"

struct MHD_Connection {
    const char *names[128], *values[128];
    size_t count;
};

REPLACES(MHD_get_connection_values_n, list_headers);

int list_headers(struct MHD_Connection *c, enum MHD_ValueKind kind, MHD_KeyValueIteratorN visit,
                 void *context) {
    for (size_t i = 0; (kind & MHD_HEADER_KIND) && i < c->count; i++)
        if (!visit(context, kind, c->names[i], strlen(c->names[i]), c->values[i],
                   strlen(c->values[i])))
            break;
    return (int)c->count;
}

static void split_headers(char *lines, struct MHD_Connection *out) {
    for (char *line; out->count < COUNT_OF(out->names) && (line = strsep(&lines, "\n"));) {
        out->names[out->count] = strsep(&line, ":");
        if (line) out->values[out->count++] = line + strspn(line, " \t");
    }
}

static void check_framing(const struct MHD_Connection *c, const request_head *h) {
    for (size_t i = 0; i < c->count; i++) {
        if (strcasecmp(c->names[i], "Transfer-Encoding") == 0)
            REQUIRE(h->is_chunked && strcasecmp(c->values[i], "chunked") == 0);
        if (strcasecmp(c->names[i], "Content-Length") == 0)
            REQUIRE(isdigit((unsigned char)*c->values[i]) && !h->is_chunked &&
                    h->length == MIN(strtoull(c->values[i], NULL, 10), UINT64_MAX - 1));
    }
}

static bool is_printable(bytes text) {
    for (size_t i = 0; i < text.size; i++)
        if (!isgraph((unsigned char)text.data[i]) || strchr("\"\\", text.data[i])) return false;
    return true;
}

static void check_trace(bytes header) {
    trace_context trace = trace_context_of(header);
    if (trace.trace_id.size == 0) return;
    REQUIRE(lies_within(trace.trace_id, header) && lies_within(trace.parent_id, header));
    REQUIRE(is_printable(trace.trace_id) && is_printable(trace.parent_id));
}

static void check_target(const request_head *h, const char *target) {
    REQUIRE(strcmp(h->path, "/") == 0 || strstr(target, h->path));
    if (strcmp(h->path, target) != 0) REQUIRE(*h->path == '/');
    REQUIRE(h->method == h->texts.data);
}

/* A host that is taken for a listed one begins with its name, and is itself a list that has it. */
static void check_host(bytes host) {
    buffer exact = copy_padded(host, 0);
    char *list = copy_text(host);
    error err = {0};
    bool is_list = hosts_check(list, &err);
    REQUIRE(is_list || is_explained(&err));
    if (hosts_include("a.example", buffer_view(&exact)))
        REQUIRE(strncasecmp(list, "a.example", strlen("a.example")) == 0 && is_list);
    if (host_is_fixed(buffer_view(&exact))) REQUIRE(hosts_include(list, host));
    free(list);
    buffer_free(&exact);
}

static void check_headers(char *lines, const char *target, const char *version) {
    struct MHD_Connection library = {0};
    split_headers(lines, &library);
    request_head h;
    error err = {0};
    unsigned refusal =
        head_read(&library, (request_line){"GET", target, version, strlen(target)}, &h, &err);
    if (refusal) {
        REQUIRE(refusal / 100 == 4 && is_explained(&err));
    } else {
        check_framing(&library, &h);
        check_target(&h, target);
        if (h.host.data) check_host(h.host);
        REQUIRE(!h.request_id || is_printable(bytes_of(h.request_id)));
        check_trace(h.traceparent);
    }
    head_free(&h);
    REQUIRE(head_check_query(target, &(size_t){0}, &err) || is_explained(&err));
}

static void check_route(const char *method, const char *path) {
    route_match match;
    error err = {0};
    if (route_find(routes, method, path, &match, &err)) {
        REQUIRE(match.model.size == 0 || lies_within(match.model, bytes_of(path)));
        REQUIRE(match.version.size == 0 || lies_within(match.version, bytes_of(path)));
        return;
    }
    reply r = reply_of_error(&err);
    REQUIRE((r.status == 404 || r.status == 405) && is_json(buffer_view(&r.body)));
    reply_free(&r);
}

static void check_escapes(bytes path) {
    buffer exact = copy_padded(path, 0), plain = {0}, encoded = {0}, again = {0};
    url_decode(&plain, buffer_view(&exact));
    url_encode(&encoded, buffer_view(&plain));
    url_decode(&again, buffer_view(&encoded));
    REQUIRE(plain.size <= path.size && is_printable(buffer_view(&encoded)));
    REQUIRE(bytes_equal(buffer_view(&again), buffer_view(&plain)));
    buffer_free(&exact);
    buffer_free(&plain);
    buffer_free(&encoded);
    buffer_free(&again);
}

void fuzz_one(bytes input) {
    char *line = copy_text(take_line(&input)), *headers = copy_text(input), *rest = line;
    const char *method = strsep(&rest, " "), *path = rest ? strsep(&rest, " ") : "";
    check_headers(headers, path, rest ? rest : "");
    check_route(method, path);
    check_escapes(bytes_of(path));
    free(line);
    free(headers);
}
