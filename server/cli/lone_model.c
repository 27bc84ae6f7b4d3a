#include "server/cli/lone_model.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "config/text_folder.h"
#include "server/cli/examiners.h"
#include "server/event/loop.h"
#include "server/event/signals.h"
#include "server/pull/pull.h"
#include "server/repository/scan.h"

char *lone_model_locate(const options *o, const char *name, error *err) {
    bool is_path = strncmp(name, "hf:", 3) != 0 && (strchr(name, '/') || scan_stem_size(name) > 0);
    if (is_path || access(name, F_OK) == 0) return xstrdup(name);

    char *repository = pull_repository(o), *path = path_join(repository, name);
    free(repository);
    if (path_is_folder(path)) return path;
    free(path);
    return pull_model(o, name, err);
}

static options options_for(const options *o, const char **path) {
    options one = *o;
    one.paths = path;
    one.path_count = 1;
    one.default_model = NULL;
    return one;
}

static void note_file(const char *path, const char *name, void *found) {
    (void)path, (void)name;
    *(bool *)found = true;
}

bool lone_model_has_tokenizer(const options *o, const char *path) {
    options one = options_for(o, &path);
    scan s = {.options = &one, .inotify = -1};
    scan_run(&s);
    bool found = false;
    for (const model_source *each = s.sources; each < s.sources + s.count; each++)
        if (each->file) text_folder_visit(each->file, each->folder, note_file, &found);
    scan_free(&s);
    return found;
}

bool lone_model_open(lone_model *m, const options *o, const char *path, registry_purpose purpose,
                     error *err) {
    m->path = path;
    m->options = options_for(o, &m->path);
    request_core_open(&m->core, &m->registry, &m->options, FOREVER);
    return registry_open(&m->registry, &m->options, purpose, err);
}

bool lone_model_load(lone_model *m, bool may_take_default, model **out, error *err) {
    registry *reg = &m->registry;
    *out = NULL;
    if (!registry_load(reg, pipeline_examiners, err)) return false;
    if (signals_want_stop()) return true;
    const version_set *only = registry_only_set(reg);
    const char *name = only               ? only->name
                       : may_take_default ? registry_default_name(reg, err)
                                          : NULL;
    *out = name ? registry_find(reg, bytes_of(name), (bytes){0}, err) : NULL;
    if (!*out)
        return error_set(err, ERR_INVALID,
                         "--model must name one model, and not a repository of several");
    return model_check_open(*out, err);
}

bool lone_model_close(lone_model *m, bool ok, error *err) {
    bool is_clean = registry_close(&m->registry);
    request_core_close(&m->core);
    return ok && (is_clean || error_set(err, ERR_INTERNAL, "a runner failed while stopping"));
}
