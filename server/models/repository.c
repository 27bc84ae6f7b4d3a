#include "server/models/repository.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

/* The length of `name` without its .onnx or .ort, or 0 if it has neither. */
static size_t stem_size(const char *name) {
    const char *dot = strrchr(name, '.');
    bool is_model = dot && (strcasecmp(dot, ".onnx") == 0 || strcmp(dot, ".ort") == 0);
    return is_model ? (size_t)(dot - name) : 0;
}

static char *model_file_in(const char *folder) {
    static const char *const names[] = {"model.onnx", "model.ort"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *file = path_join(folder, names[i]);
        if (path_is_file(file)) return file;
        free(file);
    }
    return NULL;
}

static bool is_version(const char *name) {
    size_t digits = strspn(name, "0123456789");
    return digits > 0 && digits < 19 && name[digits] == '\0';
}

/* Returns whether `folder` is a model's, and if so fills in the file and the version. */
static bool find_version(const char *folder, model_source *out) {
    bool has_versions = false;
    int64_t highest = -1;
    DIR *listing = opendir(folder);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!is_version(entry->d_name)) continue;
        char *inside = path_join(folder, entry->d_name);
        int64_t version = strtoll(entry->d_name, NULL, 10);
        char *file = version > highest ? model_file_in(inside) : NULL;
        has_versions |= path_is_folder(inside);
        free(inside);
        if (!file) continue;
        free(out->file);
        out->file = file;
        highest = version;
    }
    if (listing) closedir(listing);

    if (!out->file) out->file = model_file_in(folder);
    snprintf(out->version, sizeof out->version, "%" PRId64, highest < 0 ? 1 : highest);
    return out->file || has_versions;
}

static void add(source_list *sources, model_source source) {
    sources->items = xrealloc(sources->items, sources->count + 1, sizeof source);
    sources->items[sources->count++] = source;
}

/* Returns whether `path` is a model file or a model's folder. */
static bool add_model(source_list *sources, const char *path, const char *name) {
    model_source source = {.version = "1"};
    if (stem_size(name) > 0 && path_is_file(path)) {
        source.name = xstrndup(name, stem_size(name));
        source.file = xstrdup(path);
    } else if (find_version(path, &source)) {
        source.name = xstrdup(name);
        source.folder = xstrdup(path);
    } else {
        return false;
    }
    add(sources, source);
    return true;
}

static bool scan_repository(source_list *sources, const char *path, error *err) {
    DIR *listing = opendir(path);
    if (!listing) return error_set(err, ERR_INVALID, "cannot read %s: %m", path);
    size_t before = sources->count;
    for (struct dirent *entry; (entry = readdir(listing));) {
        if (entry->d_name[0] == '.') continue;
        char *inside = path_join(path, entry->d_name);
        if (!add_model(sources, inside, entry->d_name) && path_is_folder(inside))
            log_warning("skipping %s, which %s", inside,
                        access(inside, R_OK | X_OK) == 0
                            ? "holds no model.onnx, model.ort or version folder"
                            : "this user may not read");
        free(inside);
    }
    closedir(listing);
    return sources->count > before ||
           error_set(err, ERR_INVALID,
                     "%s holds no models; expected NAME/VERSION/model.onnx, "
                     "NAME/model.onnx or NAME.onnx",
                     path);
}

/* The name as typed, so that a link is served under its own; but "." and ".." say nothing. */
static char *name_of(const char *path) {
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    char *trimmed = xstrndup(path, size);
    const char *last = path_name(trimmed);
    char *real = last[strspn(last, ".")] == '\0' ? realpath(path, NULL) : NULL;
    char *name = xstrdup(real ? path_name(real) : last);
    free(real);
    free(trimmed);
    return name;
}

static bool scan_path(source_list *sources, const char *path, error *err) {
    if (access(path, R_OK) != 0) return error_set(err, ERR_INVALID, "cannot read %s: %m", path);
    char *name = name_of(path);
    bool is_model = add_model(sources, path, name);
    free(name);
    if (is_model) return true;
    if (path_is_folder(path)) return scan_repository(sources, path, err);
    return error_set(err, ERR_INVALID, "%s is not a folder, an .onnx file or an .ort file", path);
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const model_source *)a)->name, ((const model_source *)b)->name);
}

static const char *place_of(const model_source *s) {
    return s->folder ? s->folder : s->file;
}

bool repository_scan(const char *const *paths, size_t path_count, source_list *out, error *err) {
    *out = (source_list){0};
    for (size_t i = 0; i < path_count; i++)
        if (!scan_path(out, paths[i], err)) return false;
    if (out->count > 0) qsort(out->items, out->count, sizeof *out->items, by_name);

    for (size_t i = 0; i < out->count; i++) {
        const model_source *s = &out->items[i];
        if (!utf8_valid(bytes_of(s->name)))
            return error_set(err, ERR_INVALID, "the name of %s is not UTF-8; rename it",
                             place_of(s));
        if (i > 0 && by_name(s - 1, s) == 0)
            return error_set(err, ERR_INVALID, "%s and %s would both be served as '%s'; rename one",
                             place_of(s - 1), place_of(s), s->name);
    }
    return true;
}

void source_list_free(source_list *sources) {
    for (size_t i = 0; i < sources->count; i++) {
        free(sources->items[i].name);
        free(sources->items[i].folder);
        free(sources->items[i].file);
    }
    free(sources->items);
    *sources = (source_list){0};
}
