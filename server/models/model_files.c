#include "server/models/model_files.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "config/model_folder.h"
#include "graph/coupling/coupling.h"
#include "graph/external_data.h"
#include "graph/onnx.h"
#include "graph/summary.h"
#include "server/event/background_work.h"
#include "server/models/text_model.h"

/* A command is soon over, so only weights, which may be links, are worth its while to copy. */
static bool needs_snapshot(const char *file, const file_policy *policy) {
    if (!policy->snapshots->folder) return false;
    if (policy->always_copies) return true;
    external_files weights;
    bool has_weights = external_files_find(file, &weights, &(error){0}) && weights.count > 0;
    external_files_free(&weights);
    return has_weights;
}

static bool take_snapshot(const model_info *m, const file_policy *policy, char **out, error *err) {
    if (!needs_snapshot(m->origin, policy) ||
        (*out = snapshot_take(policy->snapshots, m->origin, err)))
        return true;
    if (err->kind != ERR_INTERNAL && err->kind != ERR_TOO_LARGE) return false;
    if (!background_is_stopping())
        log_write(LOG_WARNING, m->name,
                  "is loaded in place, so its files must be replaced only by renaming: %s; see "
                  "--snapshot-dir",
                  err->text);
    return true;
}

static size_t size_of(const char *folder, const char *name) {
    struct stat file;
    char *path = path_join(folder, name);
    size_t size = stat(path, &file) == 0 ? (size_t)file.st_size : 0;
    free(path);
    return size;
}

static size_t weigh(const char *file) {
    char *folder = path_folder(file);
    size_t size = size_of(folder, path_name(file));
    external_files weights;
    external_files_find(file, &weights, &(error){0});
    for (size_t i = 0; i < weights.count; i++)
        size += size_of(folder, weights.names[i]);
    external_files_free(&weights);
    free(folder);
    return size;
}

static void examine_graph(model_info *m) {
    error err;
    onnx_model *graph = onnx_read(m->file, &err);
    if (graph) graph_summarize(graph, &m->operators);
    if (m->settings.batching != BATCHING_OFF)
        m->coupling = graph ? coupling_find(graph)
                            : xasprintf("its operators cannot be checked: %s", err.text);
    onnx_free(graph);
}

static bool prepare_file(model_info *m, const file_policy *policy, char **snapshot, error *err) {
    if (!take_snapshot(m, policy, snapshot, err)) return false;
    m->file = *snapshot ? *snapshot : m->origin;
    m->size = weigh(m->file);
    examine_graph(m);
    return true;
}

static bool fail_changed(error *err) {
    return error_set(err, ERR_INVALID,
                     "its files changed while they were read; it will be tried again");
}

bool model_files_prepare(const model_source *source, const file_policy *policy, model_info *m,
                         char **snapshot, error *err) {
    model_source now = {.folder = source->folder,
                        .file = source->file,
                        .config = source->config,
                        .is_named = source->is_named};
    bool is_read = now.is_named
                       ? model_folder_read_around(now.file, m->options, &m->settings, err)
                       : model_folder_read(now.folder, now.config, m->options, &m->settings, err);
    if (!is_read) return false;
    bool is_pipeline = m->settings.pipeline.kind != PIPELINE_NONE;
    if (is_pipeline && now.is_named)
        return error_set(
            err, ERR_INVALID,
            "the inferd.json beside it is a pipeline's, which needs a folder of its own");
    if (is_pipeline != source->is_pipeline) return fail_changed(err);
    if (!(is_pipeline ? model_info_declare(m, err) : prepare_file(m, policy, snapshot, err)))
        return false;
    if (!is_pipeline && !text_model_read(source, m, err)) return false;
    if (!policy->watches) return true;
    source_take_prints(&now, source_shared_print(now.folder));
    return now.print == source->print || fail_changed(err);
}

typedef struct removal {
    background_work background;
    char *snapshot;
} removal;

static void remove_snapshot(background_work *c) {
    snapshot_remove(CONTAINER_OF(c, removal, background)->snapshot);
}

static void after_removal(background_work *c) {
    removal *r = CONTAINER_OF(c, removal, background);
    free(r->snapshot);
    free(r);
}

void model_files_discard(char *snapshot) {
    if (!snapshot) return;
    removal *r = xmalloc(sizeof *r);
    r->snapshot = snapshot;
    background_start(&r->background, remove_snapshot, after_removal);
}
