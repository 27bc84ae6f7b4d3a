#include "server/cli/file_model.h"

#include <stdlib.h>

#include "server/cli/lone_model.h"
#include "server/event/loop.h"
#include "server/event/signals.h"
#include "server/pull/pull.h"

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

static bool check_model(const file_batch *c, error *err) {
    const model_info *m = &c->model->info;
    if (!m->text.is_meant_for_text) return photo_order_check(&c->order, m, err);
    return m->text.takes_text
               ? error_set(err, ERR_INVALID, "model '%s' takes text, and no photos", m->name)
               : error_set(err, ERR_INVALID, "model '%s' takes only tensors: %s", m->name,
                           m->text.problem.text);
}

static bool run_with(const options *o, const char *path, const pair_list *flags, file_batch *c,
                     error *err) {
    lone_model lone;
    summing s = {0};
    bool cuts = c->order.what == TASK_CUTOUT || c->order.what == TASK_MASK;
    /* A page's lines can share a GPU's batches only once trial runs have shown that to be safe. */
    registry_purpose purpose = c->order.what == TASK_OCR ? REGISTRY_INSPECTS : REGISTRY_HURRIES;
    bool ok = lone_model_open(&lone, o, path, purpose, err);
    if (ok && !c->lines) start_summing(&lone.registry, &s);
    ok = ok && lone_model_load(&lone, cuts, &c->model, err) &&
         (!c->model || (check_model(c, err) && (c->lines || find_method(&s, flags, c, err))));
    if (ok && !signals_want_stop()) file_batch_run(c, &lone.core);
    ok = lone_model_close(&lone, ok, err);
    free(s.file);
    return ok;
}

const char *file_model_default(image_task task) {
    if (task == TASK_OCR) return PULL_DEFAULT_READER;
    return task == TASK_CUTOUT || task == TASK_MASK ? PULL_DEFAULT_REMOVER : NULL;
}

bool file_model_run(const options *o, const pair_list *flags, file_batch *batch, error *err) {
    const char *name = o->files.model ? o->files.model : file_model_default(batch->order.what);
    char *path = lone_model_locate(o, name, err);
    if (!path && !o->files.model)
        error_prepend(err, "no --model is named, and the default cannot be had");
    bool ok = path && run_with(o, path, flags, batch, err);
    free(path);
    return ok;
}
