#include "server/api/route.h"

#include "server/api/handlers.h"

#define MODEL "{model}"

static const route routes[] = {
    {"POST", "/v2/models/" MODEL "/infer", handle_infer, TAKES_TENSORS},
    {"POST", "/v2/models/" MODEL "/cutout", handle_cutout, RUNS_MODEL},
    {"POST", "/v2/models/" MODEL "/mask", handle_mask, RUNS_MODEL},
    {"GET", "/v2/health/live", handle_live, 0},
    {"GET", "/v2/health/ready", handle_ready, 0},
    {"GET", "/metrics", handle_metrics, 0},
    {"GET", "/v2", handle_server_metadata, 0},
    {"GET", "/v2/models/stats", handle_statistics, 0},
    {"GET", "/v2/models/" MODEL, handle_model_metadata, NEEDS_READY_MODEL},
    {"GET", "/v2/models/" MODEL "/ready", handle_model_ready, 0},
    {"GET", "/v2/models/" MODEL "/config", handle_model_config, NEEDS_READY_MODEL},
    {"GET", "/v2/models/" MODEL "/stats", handle_statistics, 0},
    {"POST", "/v2/repository/index", handle_index, 0},
};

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

static bool matches(const char *pattern, const char *path, route_match *out) {
    *out = (route_match){0};
    const char *blank = strchr(pattern, '{');
    if (blank) {
        if (!take_text(&path, pattern, (size_t)(blank - pattern)) || !take_model(&path, out))
            return false;
        pattern = blank + strlen(MODEL);
    }
    return take_text(&path, pattern, strlen(pattern)) && (!*path || strcmp(path, "/") == 0);
}

const route *route_find(const char *path, route_match *out, error *err) {
    for (const route *r = routes; r < routes + COUNT_OF(routes); r++)
        if (matches(r->pattern, path, out)) return r;
    error_format(err, ERR_NOT_FOUND,
                 "there is no route %.200s; models answer at /v2/models/NAME/infer", path);
    return NULL;
}

bool route_check_method(const route *r, const char *method, error *err) {
    return strcmp(strcmp(method, "HEAD") == 0 ? "GET" : method, r->method) == 0 ||
           error_set(err, ERR_WRONG_METHOD, "%s takes %s, not %.20s", r->pattern, r->method,
                     method);
}
