#include "server/models/step_set.h"

#include <stdlib.h>

step_set *step_set_create(model *const *models, size_t count) {
    step_set *s = xcalloc(1, sizeof *s + count * sizeof *s->items);
    s->references = s->depth = 1;
    s->total = s->count = count;
    for (size_t i = 0; i < count; i++) {
        step_set *inner = step_set_hold(models[i]->steps);
        s->items[i] = (bound_step){models[i], inner};
        models[i]->pipelines++;
        if (!inner) continue;
        s->depth = MAX(s->depth, inner->depth + 1);
        s->total += inner->total;
    }
    return s;
}

step_set *step_set_hold(step_set *s) {
    if (s) s->references++;
    return s;
}

void step_set_release(step_set *s) {
    if (!s || --s->references > 0) return;
    if (s->plan) s->examiner->free(s->plan);
    for (size_t i = 0; i < s->count; i++) {
        model *m = s->items[i].model;
        step_set_release(s->items[i].steps);
        if (--m->pipelines == 0 && m->deployment.dismissed) m->host->changed(m->host);
    }
    free(s);
}

typedef bool deployment_check(const deployment *d, error *err);

static bool check(const model *m, const step_set *steps, deployment_check *passes, error *err) {
    if (!steps || m->deployment.state != MODEL_READY) return passes(&m->deployment, err);
    for (size_t i = 0; i < steps->count; i++) {
        if (check(steps->items[i].model, steps->items[i].steps, passes, err)) continue;
        return pipeline_blame_step(&m->info.settings.pipeline, i, err) ||
               error_within(err, "model '%s'", m->info.name);
    }
    return true;
}

bool model_check_open(const model *m, error *err) {
    return check(m, m->steps, deployment_check_open, err);
}

bool model_check_ready(const model *m, error *err) {
    return check(m, m->steps, deployment_check_ready, err);
}
