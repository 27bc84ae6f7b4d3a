#include "server/cli/file_model.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "server/cli/examiners.h"
#include "server/event/loop.h"
#include "server/event/signals.h"
#include "server/pull/pull.h"
#include "server/repository/scan.h"

/* The model's sum is taken while a runner loads it, which takes longer. */
typedef struct summing {
    background_work background;
    char *file;
    sha256 sum;
    error error;
    bool ok;
} summing;

static void sum_model(background_work *w) {
    summing *s = CONTAINER_OF(w, summing, background);
    s->ok = provenance_sum_model(s->file, &s->sum, &s->error);
}

static void after_summing(background_work *w) {
    (void)w;
}

static void start_summing(const registry *reg, summing *s) {
    if (reg->set_count != 1) return;
    EACH_VERSION (reg->sets[0], v) {
        if (!v->source.file || !v->source.selected) continue;
        s->file = xstrdup(v->source.file);
        background_start(&s->background, sum_model, after_summing);
        return;
    }
}

static bool find_method(summing *s, const pair_list *flags, file_batch *c, error *err) {
    const model_info *m = &c->model->info;
    background_wait(FOREVER);
    bool is_summed = s->ok && strcmp(s->file, m->origin) == 0;
    if (!is_summed && !provenance_sum_model(m->origin, &s->sum, err)) return false;
    c->method = provenance_method(&s->sum, m, flags);
    return true;
}

/* The caller frees the path. */
static char *locate_model(const options *o, error *err) {
    const char *name = o->files.model ? o->files.model : PULL_DEFAULT_REMOVER;
    bool is_path = strncmp(name, "hf:", 3) != 0 && (strchr(name, '/') || scan_stem_size(name) > 0);
    if (is_path || access(name, F_OK) == 0) return xstrdup(name);

    char *repository = pull_repository(o), *path = path_join(repository, name);
    free(repository);
    if (path_is_folder(path)) return path;
    free(path);
    path = pull_model(o, name, err);
    if (!path && !o->files.model)
        error_prepend(err, "no --model is named, and the default cannot be had");
    return path;
}

static bool choose_model(const registry *reg, file_batch *c, error *err) {
    bool cuts = c->order.what == TASK_CUTOUT || c->order.what == TASK_MASK;
    const version_set *only = registry_only_set(reg);
    const char *name = only ? only->name : cuts ? registry_default_name(reg, err) : NULL;
    model *m = c->model = name ? registry_find(reg, bytes_of(name), (bytes){0}, err) : NULL;
    if (!m)
        return error_set(err, ERR_INVALID,
                         "--model must name one model, and not a repository of several");
    return model_check_open(m, err) && photo_order_check(&c->order, &m->info, err);
}

static bool run_with(const options *o, const pair_list *flags, file_batch *c, error *err) {
    registry reg;
    request_core core;
    summing s = {0};
    request_core_open(&core, &reg, o, FOREVER);
    bool ok = registry_open(&reg, o, REGISTRY_HURRIES, err);
    if (ok && !c->lines) start_summing(&reg, &s);
    ok = ok && registry_load(&reg, pipeline_examiners, err) &&
         (signals_want_stop() ||
          (choose_model(&reg, c, err) && (c->lines || find_method(&s, flags, c, err))));
    if (ok && !signals_want_stop()) file_batch_run(c, &core);
    bool is_clean = registry_close(&reg);
    request_core_close(&core);
    free(s.file);
    return ok && (is_clean || error_set(err, ERR_INTERNAL, "a runner failed while stopping"));
}

bool file_model_run(const options *o, const pair_list *flags, file_batch *batch, error *err) {
    char *path = locate_model(o, err);
    options one = *o;
    one.paths = (const char *[]){path};
    one.path_count = 1;
    one.default_model = NULL;
    bool ok = path && run_with(&one, flags, batch, err);
    free(path);
    return ok;
}
