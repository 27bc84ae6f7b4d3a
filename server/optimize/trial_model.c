#include "server/optimize/trial_model.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "server/event/loop.h"
#include "server/event/signals.h"
#include "server/optimize/pass.h"
#include "server/repository/scan.h"

static bool choose_source(const scan *s, const char *path, model_source *out, error *err) {
    const model_source *first = NULL;
    *err = s->complaint;
    if (err->kind != ERR_NONE) return false;
    for (const model_source *each = s->sources; each < s->sources + s->count; each++) {
        if (!each->selected || each->is_step) continue;
        if (first && strcmp(first->name, each->name) != 0)
            return error_set(err, ERR_INVALID, "%s holds several models; name one's folder or file",
                             path);
        if (!first) first = each;
    }
    if (!first) return error_set(err, ERR_INVALID, "%s holds no model", path);
    *out = source_copy(first);
    return !first->problem || error_set(err, ERR_INVALID, "%s", first->problem);
}

bool trial_model_find_source(const options *o, const char *path, model_source *out, error *err) {
    options one = *o;
    one.paths = &path;
    one.path_count = 1;
    scan s = {.options = &one, .inotify = -1};
    scan_run(&s);
    *out = (model_source){0};
    bool ok = choose_source(&s, path, out, err);
    scan_free(&s);
    return ok;
}

static bool has_settled(void *context) {
    const model *m = context;
    return m->deployment.state >= MODEL_READY || signals_want_stop();
}

static model *await(model *m, error *err) {
    loop_run_until(has_settled, m, FOREVER);
    *err = m->deployment.failure;
    if (pass_check_signals(err) && m->deployment.state == MODEL_READY) return m;
    trial_model_unload(m);
    return NULL;
}

model *trial_model_load_graph(registry *reg, const char *name, const char *file,
                              const model_settings *like, error *err) {
    model_source source = {.name = (char *)name, .version = "1", .file = (char *)file};
    model *m = model_create(&reg->host, &source, NULL);
    m->runs_like = like;
    return await(m, err);
}

model *trial_model_load_folder(registry *reg, const char *name, const char *folder, error *err) {
    model_source source;
    model *m = NULL;
    if (trial_model_find_source(reg->options, folder, &source, err)) {
        free(source.name);
        source.name = xstrdup(name);
        m = await(model_create(&reg->host, &source, NULL), err);
    }
    source_free(&source);
    return m;
}

void trial_model_unload(model *m) {
    if (!m) return;
    model_dismiss(m);
    model_clean_up(m);
}

char *trial_model_make_folder(const registry *reg, const char *name, error *err) {
    if (!reg->snapshots.folder) {
        error_format(err, ERR_INTERNAL,
                     "there is nowhere to keep temporary files; name a writable --snapshot-dir");
        return NULL;
    }
    char *folder = path_join(reg->snapshots.folder, name);
    path_remove_tree(folder);
    if (mkdir(folder, 0777) == 0) return folder;
    error_format(err, ERR_INTERNAL, "cannot make the folder %s: %m; see --snapshot-dir", folder);
    free(folder);
    return NULL;
}
