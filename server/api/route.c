#include "server/api/route.h"

#include "server/api/handlers.h"

#define MODEL "{model}"

static const route routes[] = {
    {"POST", "/v2/models/" MODEL "/infer", handle_infer, .traits = TAKES_TENSORS},
    {"POST", "/v2/models/" MODEL "/cutout", handle_photo, RUNS_MODEL, TASK_CUTOUT},
    {"POST", "/v2/models/" MODEL "/mask", handle_photo, RUNS_MODEL, TASK_MASK},
    {"POST", "/v2/models/" MODEL "/classify", handle_photo, RUNS_MODEL, TASK_CLASSIFY},
    {"POST", "/v2/models/" MODEL "/detect", handle_photo, RUNS_MODEL, TASK_DETECT},
    {"POST", "/v2/models/" MODEL "/segment", handle_photo, RUNS_MODEL, TASK_SEGMENT},
    {"POST", "/v2/models/" MODEL "/embed", handle_photo, RUNS_MODEL, TASK_EMBED},
    {"GET", "/v2/health/live", handle_live, .traits = IS_PROBE},
    {"GET", "/v2/health/ready", handle_ready, .traits = IS_PROBE},
    {"GET", "/metrics", handle_metrics, .traits = 0},
    {"GET", "/v2", handle_server_metadata, .traits = 0},
    {"GET", "/v2/models/stats", handle_statistics, .traits = 0},
    {"GET", "/v2/models/" MODEL, handle_model_metadata, .traits = NEEDS_READY_MODEL},
    {"GET", "/v2/models/" MODEL "/ready", handle_model_ready, .traits = 0},
    {"GET", "/v2/models/" MODEL "/config", handle_model_config, .traits = NEEDS_READY_MODEL},
    {"GET", "/v2/models/" MODEL "/stats", handle_statistics, .traits = 0},
    {"GET", "/v2/models/" MODEL "/example", handle_example, .traits = NEEDS_READY_MODEL},
    {"GET", "/v2/doctor", handle_doctor, .traits = 0},
    {"POST", "/v2/doctor", handle_doctor, .traits = 0},
    {"GET", "/", handle_page, .traits = IS_PUBLIC},
    {"GET", "/page/{file}", handle_page_file, .traits = IS_PUBLIC},
    {"GET", "/openapi.json", handle_openapi, .traits = IS_PUBLIC},
    {"POST", "/v2/repository/index", handle_index, .traits = 0},
    {"POST", "/v2/repository/models/" MODEL "/load", handle_load, .traits = 0},
    {"POST", "/v2/repository/models/" MODEL "/unload", handle_unload, .traits = 0},
    {"POST", "/", handle_photo, RUNS_MODEL, TASK_CUTOUT},
    {"POST", "/crop", handle_crop, RUNS_MODEL, TASK_CUTOUT},
    {"POST", "/api/remove", handle_photo, RUNS_MODEL, TASK_CUTOUT},
    {"GET", "/api/remove", handle_fetch, .traits = 0},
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
        bool is_model = strncmp(blank, MODEL, strlen(MODEL)) == 0;
        if (!take_text(&path, pattern, (size_t)(blank - pattern)) ||
            !(is_model ? take_model(&path, out) : take_segment(&path, &(bytes){0})))
            return false;
        pattern = strchr(blank, '}') + 1;
    }
    return take_text(&path, pattern, strlen(pattern)) && (!*path || strcmp(path, "/") == 0);
}

void route_put_methods(buffer *out, const char *path) {
    route_match ignored;
    for (const route *r = routes; r < routes + COUNT_OF(routes); r++)
        if (matches(r->pattern, path, &ignored) && !strstr(buffer_text(out), r->method))
            buffer_printf(out, "%s%s", out->size > 0 ? ", " : "",
                          *r->method == 'G' ? "GET, HEAD" : r->method);
}

const route *route_find(const char *method, const char *path, route_match *out, error *err) {
    const char *meant = strcmp(method, "HEAD") == 0 ? "GET" : method;
    for (const route *r = routes; r < routes + COUNT_OF(routes); r++)
        if (strcmp(r->method, meant) == 0 && matches(r->pattern, path, out)) return r;

    buffer methods = {0};
    route_put_methods(&methods, path);
    if (methods.size > 0)
        error_format(err, ERR_WRONG_METHOD, "%.200s takes %s, not %.20s", path, methods.data,
                     method);
    else
        error_format(err, ERR_NOT_FOUND,
                     "there is no route %.200s; models answer at /v2/models/NAME/infer", path);
    buffer_free(&methods);
    return NULL;
}
