/* Finds the versions in one model's folder, and applies its version policy. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "config/model_folder.h"
#include "server/repository/scan.h"

typedef struct model_folder {
    scan *scan;
    const char *path, *name;
    const char *config; /* from a request, or NULL */
    uint64_t shared_print;
    model_settings settings;
    error problem; /* with the settings */
} model_folder;

/* Takes over `path`. As in Triton, it may be a folder that holds the model and its weights. */
static char *model_file_at(char *path) {
    if (path_is_file(path)) return path;
    char *inner = path_join(path, "model.onnx");
    free(path);
    if (path_is_file(inner)) return inner;
    free(inner);
    return NULL;
}

static char *model_file_in(const char *folder, const char *given) {
    static const char *const usual[] = {"model.onnx", "model.ort", "model.onnx/model.onnx",
                                        (HUB_FOLDER "/model.onnx")};
    if (given) return model_file_at(path_join(folder, given));
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        char *file = path_join(folder, usual[i]);
        if (path_is_file(file)) return file;
        free(file);
    }
    return NULL;
}

static bool is_pipeline(const model_folder *f) {
    return f->settings.pipeline.kind != PIPELINE_NONE;
}

static char *file_of_version(const model_folder *f, const char *folder) {
    char *file = model_file_in(folder, f->settings.file_name);
    if (!file || !is_pipeline(f)) return file;
    if (f->scan->is_first)
        log_warning("%s is not used, since the settings in %s are a pipeline's", file, f->path);
    free(file);
    return NULL;
}

static model_source source_of(const model_folder *f, int64_t number, char *file, bool selected) {
    model_source source = {.name = xstrdup(f->name),
                           .number = number,
                           .folder = xstrdup(f->path),
                           .file = file,
                           .selected = selected,
                           .is_pipeline = is_pipeline(f)};
    snprintf(source.version, sizeof source.version, "%" PRId64, number);
    if (f->problem.kind != ERR_NONE) source.problem = xstrdup(f->problem.text);
    return source;
}

static void add_version(const model_folder *f, int64_t number, char *file, bool selected) {
    model_source source = source_of(f, number, file, selected);
    if (!file && !source.problem && !source.is_pipeline)
        source.problem =
            xasprintf("%s/%s holds no %s", f->path, source.version,
                      f->settings.file_name ? f->settings.file_name : "model.onnx or model.ort");
    scan_add(f->scan, source, f->shared_print);
}

static int is_version(const struct dirent *entry) {
    size_t digits = strspn(entry->d_name, "0123456789");
    return digits > 0 && digits < 19 && entry->d_name[digits] == '\0';
}

static int64_t number_of(const struct dirent *entry) {
    return strtoll(entry->d_name, NULL, 10);
}

/* Of folders with one number, such as 1 and 01, the plainest comes first. */
static int highest_first(const struct dirent **a, const struct dirent **b) {
    int order = (number_of(*a) < number_of(*b)) - (number_of(*a) > number_of(*b));
    return order ? order : (int)strlen((*a)->d_name) - (int)strlen((*b)->d_name);
}

static void warn_of_zeros(model_source *source, const char *name, bool is_used) {
    if (source->warning || strcmp(name, source->version) == 0) return;
    source->warning =
        is_used ? xasprintf("takes its version %s from the folder %s, which Triton would skip for "
                            "its leading zero; rename it",
                            source->version, name)
                : xasprintf("skips its folder %s, since another also holds version %s", name,
                            source->version);
}

/* A folder with no model in it yet takes no place among the latest. Returns how many had one. */
static size_t add_versions(const model_folder *f, struct dirent **entries, int count) {
    scan *s = f->scan;
    size_t rank = 0, first = s->count;
    for (int i = 0; i < count; i++) {
        char *folder = path_join(f->path, entries[i]->d_name);
        int64_t number = number_of(entries[i]);
        bool is_twin = s->count > first && s->sources[s->count - 1].number == number;
        bool is_wanted = !is_twin && path_is_folder(folder) &&
                         version_policy_selects(&f->settings.versions, number, rank);
        if (is_wanted) {
            scan_watch(s, folder);
            char *file = file_of_version(f, folder);
            bool is_whole = file || is_pipeline(f);
            rank += is_whole;
            add_version(f, number, file, is_whole || f->settings.versions.latest == 0);
        }
        if (is_wanted || is_twin)
            warn_of_zeros(&s->sources[s->count - 1], entries[i]->d_name, is_wanted);
        free(folder);
    }
    return rank;
}

static void add_what_there_is(model_folder *f, struct dirent **entries, int count) {
    scan *s = f->scan;
    size_t before = s->count;
    if (add_versions(f, entries, count) > 0) return;

    char *file = file_of_version(f, f->path);
    const buffer *named = &f->settings.versions.named;
    if (is_pipeline(f)) { /* git loses its version folder, which is empty */
        add_version(f, named->size > 0 ? *(const int64_t *)named->data : 1, NULL, true);
    } else if (file) {
        while (s->count > before)
            source_free(&s->sources[--s->count]);
        add_version(f, 1, file, true);
    } else if (s->count > before) {
        s->sources[before].selected = true; /* so that the model counts as failed */
    } else if (count > 0 && named->size > 0) {
        add_version(f, *(const int64_t *)named->data, NULL, true);
    }
}

static void open_folder(model_folder *f, scan *s, const char *path, const char *name) {
    *f = (model_folder){.scan = s,
                        .path = path,
                        .name = name,
                        .config = pairs_find(&s->configs, bytes_of(name)),
                        .shared_print = source_shared_print(path)};
    if (model_folder_read_settings(path, f->config, s->options, &f->settings, &f->problem))
        f->problem.kind = ERR_NONE;
}

bool scan_model_folder(scan *s, const char *folder, const char *name) {
    struct dirent **entries;
    scan_watch(s, folder);
    int count = scandir(folder, &entries, is_version, highest_first);
    s->is_blind |= count < 0 && errno_is_shortage(errno);
    if (count < 0) return false;

    model_folder f;
    open_folder(&f, s, folder, name);
    size_t before = s->count;
    add_what_there_is(&f, entries, count);

    model_settings_free(&f.settings);
    while (count > 0)
        free(entries[--count]);
    free((void *)entries);
    return s->count > before;
}

static bool has_model_file(const char *folder) {
    char *file = model_file_in(folder, NULL);
    bool has = file;
    free(file);
    return has;
}

static bool has_versions(const char *folder) {
    DIR *listing = opendir(folder);
    bool has = false;
    for (struct dirent *entry; !has && listing && (entry = readdir(listing));)
        has = is_version(entry);
    if (listing) closedir(listing);
    return has;
}

/* So they are if none of them holds a model file, while some entry is a model's folder. */
bool scan_numbers_are_names(const char *folder) {
    if (model_folder_has_settings(folder) || has_model_file(folder) || !has_versions(folder))
        return false;
    DIR *listing = opendir(folder);
    bool has_version = false, has_model = false;
    for (struct dirent *entry; !has_version && listing && (entry = readdir(listing));) {
        if (entry->d_name[0] == '.') continue;
        char *path = path_join(folder, entry->d_name);
        bool has_file = has_model_file(path);
        has_version = has_file && is_version(entry);
        has_model |= has_file || has_versions(path);
        free(path);
    }
    if (listing) closedir(listing);
    return has_model && !has_version;
}

/* Returns how many there are. The caller frees `*first`. */
static size_t find_model_files(const char *folder, char **first) {
    DIR *listing = opendir(folder);
    size_t count = 0;
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        if (entry->d_name[0] == '.' || scan_stem_size(entry->d_name) == 0) continue;
        char *file = path_join(folder, entry->d_name);
        count += path_is_file(file);
        if (count > 0 && !*first)
            *first = file;
        else
            free(file);
    }
    if (listing) closedir(listing);
    return count;
}

size_t scan_only_model(scan *s, const char *folder, const char *name) {
    char *file = NULL, *inner = path_join(folder, HUB_FOLDER);
    size_t count = find_model_files(folder, &file) + find_model_files(inner, &file);
    if (count == 1) {
        model_folder f;
        open_folder(&f, s, folder, name);
        /* Settings that name a file which is missing must not get another. */
        if (!f.settings.file_name) add_version(&f, 1, xstrdup(file), true);
        model_settings_free(&f.settings);
    }
    free(inner);
    free(file);
    return count;
}

static void add_stand_in(const model_folder *f) {
    model_source source = source_of(f, 1, NULL, true);
    source.stands_in = !f->config; /* a wrong one must not unload what is served */
    if (!source.problem)
        source.problem =
            xasprintf("%s holds a model's settings, but no version folder and no %s", f->path,
                      f->settings.file_name ? f->settings.file_name : "model.onnx or model.ort");
    scan_add(f->scan, source, f->shared_print);
}

bool scan_unfinished_folder(scan *s, const char *folder, const char *name, bool only_if_broken) {
    if (!pairs_find(&s->configs, bytes_of(name)) && !model_folder_has_settings(folder))
        return false;
    model_folder f;
    open_folder(&f, s, folder, name);
    bool counts = !only_if_broken || f.config || f.problem.kind != ERR_NONE;
    if (counts) add_stand_in(&f);
    model_settings_free(&f.settings);
    return counts;
}
