#include "server/repository/scan.h"

#include <dirent.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "config/model_folder.h"

#define COMPLAIN(s, ...)                                                                           \
    ((s)->complaint.kind ? (void)0 : error_format(&(s)->complaint, ERR_INVALID, __VA_ARGS__))

void scan_watch(const scan *s, const char *folder) {
    /* Where this fails, for a limit or on a network's file system, polling finds the change. */
    if (s->inotify >= 0)
        inotify_add_watch(s->inotify, folder,
                          IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE |
                              IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR);
}

void scan_add(scan *s, model_source source, uint64_t shared_print) {
    if ((s->count & (s->count - 1)) == 0)
        s->sources = xrealloc(s->sources, MAX(2 * s->count, 1), sizeof source);
    const char *config = pairs_find(&s->configs, bytes_of(source.name));
    if (config) source.config = xstrdup(config);
    source_take_prints(&source, shared_print);
    if (config && !source.folder)
        source_spoil(&source, "it is a lone file, and only a model with a folder takes a config");
    s->sources[s->count++] = source;
}

size_t scan_stem_size(const char *name) {
    const char *dot = strrchr(name, '.');
    bool is_model = dot && (strcasecmp(dot, ".onnx") == 0 || strcmp(dot, ".ort") == 0);
    return is_model ? (size_t)(dot - name) : 0;
}

/* Hugging Face's cache has models--OWNER--NAME/snapshots/COMMIT, and the commit in refs/main. */
static bool add_cached(scan *s, const char *path, const char *name) {
    const char *after_owner = strncmp(name, "models--", 8) == 0 ? strstr(name + 8, "--") : NULL;
    if (!after_owner) return false;
    buffer commit = {0};
    char *refs = path_join(path, "refs"), *main_ref = path_join(refs, "main");
    scan_watch(s, refs);
    error err;
    if (file_read(main_ref, 64, &commit, &err)) {
        char *folder = xasprintf("%s/snapshots/%.*s", path,
                                 (int)strcspn(buffer_text(&commit), "/.\r\n"), commit.data);
        if (!scan_model_folder(s, folder, after_owner + 2))
            scan_only_model(s, folder, after_owner + 2);
        free(folder);
    } else {
        s->is_blind |= err.kind == ERR_UNAVAILABLE;
    }
    buffer_free(&commit);
    free(main_ref);
    free(refs);
    return true;
}

/* Returns whether `path` is a model file or a model's folder. */
static bool add_model(scan *s, const char *path, const char *name, bool is_named) {
    if (scan_stem_size(name) == 0 || !path_is_file(path))
        return add_cached(s, path, name) || scan_model_folder(s, path, name);
    scan_add(s,
             (model_source){.name = xstrndup(name, scan_stem_size(name)),
                            .number = 1,
                            .version = "1",
                            .file = xstrdup(path),
                            .is_named = is_named,
                            .selected = true},
             0);
    return true;
}

static const char *why_no_model(const char *folder, size_t files) {
    if (files > 1) return "holds several model files and no model.onnx; serve one by its own path";
    return access(folder, R_OK | X_OK) == 0 ? "holds no model.onnx, model.ort or version folder"
                                            : "this user may not read";
}

static void add_entry(scan *s, const char *repository, const char *name) {
    char *path = path_join(repository, name);
    if (s->is_first && scan_stem_size(name) && path_is_file(path) &&
        model_folder_has_files(repository))
        log_warning("%s is served without the settings and labels beside it, since its folder is "
                    "read as a repository; name the file itself to use them",
                    path);
    if (!add_model(s, path, name, false) && path_is_folder(path)) {
        size_t before = s->count, files = scan_only_model(s, path, name);
        if (s->count == before && !scan_unfinished_folder(s, path, name, false) && s->is_first)
            log_warning("skipping %s, which %s", path, why_no_model(path, files));
    }
    free(path);
}

static void scan_repository(scan *s, const char *path, const char *name, scan_root *root) {
    scan_watch(s, path);
    DIR *listing = opendir(path);
    size_t before = s->count;
    s->is_blind |= !listing;
    if (!listing) COMPLAIN(s, "cannot read %s: %m", path);
    for (struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.' && strcmp(entry->d_name, HUB_FOLDER) != 0)
            add_entry(s, path, entry->d_name);
    /* With no other model beside that folder, this is no repository, but one model's folder. */
    if (s->count > before || scan_only_model(s, path, name) != 1) add_entry(s, path, HUB_FOLDER);
    /* A pipeline's folder has nothing but its settings to be known by. */
    if (s->count == before) scan_unfinished_folder(s, path, name, true);
    root->is_empty = listing && s->count == before;
    if (listing) closedir(listing);
    if (s->count == before && s->is_first && s->options->control == CONTROL_AUTO)
        COMPLAIN(
            s,
            "%s holds no models; expected NAME/VERSION/model.onnx, NAME/model.onnx or NAME.onnx "
            "(with --model-control-mode poll, it may start empty)",
            path);
}

static bool ends_in_dots(const char *trimmed) {
    const char *last = path_name(trimmed);
    return last[strspn(last, ".")] == '\0';
}

/* The name as typed, so that a link is served under its own; but "." and ".." say nothing. */
static char *name_of(const char *trimmed) {
    char *real = ends_in_dots(trimmed) ? realpath(trimmed, NULL) : NULL;
    char *name = xstrdup(path_name(real ? real : trimmed));
    free(real);
    return name;
}

static void scan_path(scan *s, const char *path, scan_root *root) {
    struct stat link;
    if (access(path, R_OK) != 0) {
        s->is_blind = true;
        COMPLAIN(s,
                 strstr(path, "://")
                     ? "cannot read %s: inferd reads only local folders, so copy or mount it"
                     : "cannot read %s: %m",
                 path);
        return;
    }
    char *name = name_of(path), *parent = path_folder(path);
    if (lstat(path, &link) == 0 && !S_ISDIR(link.st_mode)) scan_watch(s, parent);
    if (scan_numbers_are_names(path) || !add_model(s, path, name, true)) {
        if (path_is_folder(path))
            scan_repository(s, path, name, root);
        else
            COMPLAIN(s, "%s is not a folder, an .onnx file or an .ort file", path);
    }
    free(parent);
    free(name);
}

static bool has_found(const scan *s, const char *name) {
    for (size_t i = 0; i < s->count; i++)
        if (strcmp(s->sources[i].name, name) == 0) return true;
    return false;
}

static void add_step(scan *s, const char *repository, const char *name, size_t root) {
    static const char *const endings[] = {"", ".onnx", ".ort"};
    size_t first = s->count;
    for (size_t i = 0; i < COUNT_OF(endings) && !has_found(s, name); i++) {
        char *entry = xasprintf("%s%s", name, endings[i]);
        add_entry(s, repository, entry);
        free(entry);
    }
    /* A step that is named as "a.onnx" is not the model "a". */
    if (!has_found(s, name))
        while (s->count > first)
            source_free(&s->sources[--s->count]);
    for (model_source *each = s->sources + first; each < s->sources + s->count; each++) {
        each->is_step = true;
        each->root = root;
    }
}

static void add_steps(scan *s, const char *folder, const char *config, size_t root) {
    char *repository = ends_in_dots(folder) ? path_join(folder, "..") : path_folder(folder);
    model_settings settings;
    scan_watch(s, repository);
    if (model_folder_read_settings(folder, config, s->options, &settings, &(error){0}))
        for (size_t i = 0; i < settings.pipeline.step_count; i++)
            add_step(s, repository, settings.pipeline.steps[i].model, root);
    model_settings_free(&settings);
    free(repository);
}

/* After all the paths, since one of them may have a step. Steps that it adds get their turn too. */
static void add_steps_of_named_folders(scan *s) {
    for (size_t i = 0; i < s->count; i++) {
        model_source each = s->sources[i];
        char *named = path_trimmed(s->options->paths[each.root]);
        if (each.folder && (each.is_step || strcmp(each.folder, named) == 0)) {
            s->roots[each.root].hides_steps |= each.problem && !each.file;
            if (each.is_pipeline) add_steps(s, each.folder, each.config, each.root);
        }
        free(named);
    }
}

static const char *place_of(const model_source *s) {
    return s->folder ? s->folder : s->file;
}

static int in_order(const void *a, const void *b) {
    const model_source *x = a, *y = b;
    int order = strcmp(x->name, y->name);
    if (!order) order = strcmp(place_of(x), place_of(y));
    return order ? order : (x->number < y->number) - (x->number > y->number);
}

static void spoil_last_name(model_source *sources, size_t count, const char *problem) {
    for (size_t i = count; i > 0 && strcmp(sources[i - 1].name, sources[count - 1].name) == 0; i--)
        source_spoil(&sources[i - 1], problem);
}

/* A name that two claim keeps only the first one's versions, and none of them can load. */
static void settle_names(scan *s) {
    size_t kept = 0;
    for (size_t i = 0; i < s->count; i++) {
        model_source *each = &s->sources[i], *before = kept > 0 ? &s->sources[kept - 1] : NULL;
        bool clashes =
            before && strcmp(before->name, each->name) == 0 &&
            (before->number == each->number || strcmp(place_of(before), place_of(each)) != 0);
        if (!clashes && utf8_valid(bytes_of(each->name))) {
            s->sources[kept++] = *each;
            continue;
        }
        char *text = clashes ? xasprintf("%s and %s would both be served as '%s'; rename one",
                                         place_of(before), place_of(each), each->name)
                             : xasprintf("the name of %s is not UTF-8; rename it", place_of(each));
        COMPLAIN(s, "%s", text);
        if (clashes) spoil_last_name(s->sources, kept, text);
        free(text);
        source_free(each);
    }
    s->count = kept;
}

static uint64_t identity_of(const char *path) {
    struct stat folder;
    return stat(path, &folder) == 0 ? (uint64_t)folder.st_dev << 32 ^ folder.st_ino : 0;
}

void scan_run(scan *s) {
    s->roots = xcalloc(s->options->path_count, sizeof *s->roots);
    for (size_t i = 0; i < s->options->path_count; i++) {
        char *trimmed = path_trimmed(s->options->paths[i]);
        size_t first = s->count;
        uint64_t identity = identity_of(trimmed);
        scan_path(s, trimmed, &s->roots[i]);
        /* It may have been swapped meanwhile, and what was found belongs to the earlier one. */
        s->roots[i].identity = s->roots[i].is_empty ? identity_of(trimmed) : identity;
        while (first < s->count)
            s->sources[first++].root = i;
        free(trimmed);
    }
    add_steps_of_named_folders(s);
    if (s->count > 0) qsort(s->sources, s->count, sizeof *s->sources, in_order);
    settle_names(s);
}

void scan_free(scan *s) {
    for (size_t i = 0; i < s->count; i++)
        source_free(&s->sources[i]);
    free(s->sources);
    free(s->roots);
    pairs_free(&s->configs);
    s->sources = NULL;
    s->roots = NULL;
    s->count = 0;
}
