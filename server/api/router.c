#include "server/api/router.h"

static bool take_text(const char **path, const char *text, size_t size) {
    if (strncmp(*path, text, size) != 0) return false;
    *path += size;
    return true;
}

static bool take_segment(const char **path, bytes *out) {
    *out = (bytes){*path, strcspn(*path, "/")};
    *path += out->size;
    return out->size > 0;
}

static bool take_model(const char **path, route_match *out) {
    static const char versions[] = "/versions/";
    return take_segment(path, &out->model) &&
           (!take_text(path, versions, strlen(versions)) || take_segment(path, &out->version));
}

/* A verb such as ":predict" ends the segment that it follows. */
static bool give_back(const char **path, const char *verb, route_match *out) {
    bytes *last = out->version.size > 0 ? &out->version : &out->model;
    if (last->size <= strlen(verb)) return false;
    last->size -= strlen(verb);
    *path -= strlen(verb);
    return true;
}

static bool matches(const char *pattern, const char *path, route_match *out) {
    *out = (route_match){0};
    const char *blank = strchr(pattern, '{');
    if (blank) {
        bool is_model = strncmp(blank, MODEL, strlen(MODEL)) == 0;
        if (!take_text(&path, pattern, (size_t)(blank - pattern)) ||
            !(is_model ? take_model(&path, out) : take_segment(&path, &out->other)))
            return false;
        pattern = strchr(blank, '}') + 1;
        if (*pattern == ':' && !give_back(&path, pattern, out)) return false;
    }
    return take_text(&path, pattern, strlen(pattern)) && (!*path || strcmp(path, "/") == 0);
}

void route_put_methods(buffer *out, const route *routes, const char *path) {
    route_match ignored;
    for (const route *r = routes; r->method; r++)
        if (matches(r->pattern, path, &ignored) && !strstr(buffer_text(out), r->method))
            buffer_printf(out, "%s%s", out->size > 0 ? ", " : "",
                          *r->method == 'G' ? "GET, HEAD" : r->method);
}

dialect route_dialect(const route *routes, const char *path) {
    route_match ignored;
    for (const route *r = routes; r->method; r++)
        if (matches(r->pattern, path, &ignored)) return r->dialect;
    return DIALECT_OWN;
}

/* Such as KServe's ":explain", which reads as part of a model's name. */
static bool is_another_verb(const char *method, const char *path) {
    return strcmp(method, "POST") == 0 && matches("/v1/models/" MODEL, path, &(route_match){0});
}

const route *route_find(const route *routes, const char *method, const char *path, route_match *out,
                        error *err) {
    const char *meant = strcmp(method, "HEAD") == 0 ? "GET" : method;
    for (const route *r = routes; r->method; r++)
        if (strcmp(r->method, meant) == 0 && matches(r->pattern, path, out)) return r;

    buffer methods = {0};
    route_put_methods(&methods, routes, path);
    if (methods.size > 0)
        error_format(err, ERR_WRONG_METHOD, "%.200s takes %s, not %.20s%s", path, methods.data,
                     method, is_another_verb(method, path) ? "; the only verb is :predict" : "");
    else
        error_format(err, ERR_NOT_FOUND,
                     "there is no route %.200s; models answer at /v2/models/NAME/infer, and "
                     "/openapi.json lists every route",
                     path);
    buffer_free(&methods);
    return NULL;
}
