/* Questions to the fleet. None changes it. */
#include <stdlib.h>

#include "base/text.h"
#include "server/models/fleet.h"

const char *fleet_runtime_version(const fleet *f) {
    for (size_t i = 0; i < f->devices.count; i++)
        if (*f->devices.all[i]->family.runtime_version)
            return f->devices.all[i]->family.runtime_version;
    return "";
}

size_t fleet_count(const fleet *f, model_state state) {
    size_t count = 0;
    for (size_t i = 0; i < f->model_count; i++)
        count += f->models[i]->source.selected && f->models[i]->state == state;
    return count;
}

/* After the start, a version that fails to replace another makes nothing unready. */
static bool check_shelf(const shelf *s, error *err) {
    bool serves = false;
    LIST_EACH (&s->models, model, on_shelf, m) {
        bool counts = m->serving || (s->required && !s->proven && m->source.selected);
        if (counts && !model_check_ready(m, err)) return false;
        serves |= m->serving;
    }
    if (!s->required || (serves && s->proven) || s->source_count == 0) return true;
    const error *failure = shelf_failure(s);
    return error_set(err, ERR_UNAVAILABLE, "model '%s' %s%s", s->name,
                     failure ? "failed to load: " : "is still loading",
                     failure ? failure->text : "");
}

bool fleet_check_ready(const fleet *f, error *err) {
    if (!f->has_devices)
        return error_set(err, ERR_UNAVAILABLE, "the server is still choosing its devices");
    for (size_t i = 0; f->options->strict_readiness && i < f->shelf_count; i++)
        if (!check_shelf(f->shelves[i], err)) return false;
    return true;
}

static int compare_name(const void *key, const void *item) {
    const bytes *name = key;
    bytes other = bytes_of((*(shelf *const *)item)->name);
    int order = memcmp(name->data, other.data, MIN(name->size, other.size));
    return order ? order : (name->size > other.size) - (name->size < other.size);
}

static void fail_unknown(const fleet *f, bytes name, error *err) {
    suggestion nearest = {.wrong = name};
    for (size_t i = 0; i < f->shelf_count; i++)
        suggestion_offer(&nearest, f->shelves[i]->name);
    if (nearest.best)
        error_format(err, ERR_NOT_FOUND, "there is no model '%.*s'; did you mean '%s'?",
                     BYTES_ARG(name), nearest.best);
    else
        error_format(err, ERR_NOT_FOUND,
                     "there is no model '%.*s'; POST /v2/repository/index lists the models",
                     BYTES_ARG(name));
}

shelf *fleet_find_shelf(const fleet *f, bytes name, error *err) {
    shelf *const *found = (shelf *const *)bsearch(&name, (const void *)f->shelves, f->shelf_count,
                                                  sizeof(shelf *), compare_name);
    if (!found) fail_unknown(f, name, err);
    return found ? *found : NULL;
}

model *fleet_find(const fleet *f, bytes name, bytes version, error *err) {
    const shelf *s = fleet_find_shelf(f, name, err);
    model *m = s ? shelf_find(s, version) : NULL;
    if (m || !s) return m;

    const model *usual = shelf_find(s, (bytes){0});
    if (usual)
        error_format(err, ERR_NOT_FOUND,
                     "model '%s' has no version '%.*s' loaded; its highest is %s", s->name,
                     BYTES_ARG(version), usual->version);
    else if (s->wanted)
        error_format(err, ERR_UNAVAILABLE, "model '%s' is still loading", s->name);
    else
        error_format(err, ERR_UNAVAILABLE,
                     "model '%s' is not loaded; POST /v2/repository/models/NAME/load loads it",
                     s->name);
    return NULL;
}

static bool cuts_out(const model *m) {
    image_task task = m->settings.image.task;
    return m->recipe.problem.kind == ERR_NONE && (task == TASK_CUTOUT || task == TASK_MASK);
}

const char *fleet_default_name(const fleet *f, error *err) {
    if (f->options->default_model) return f->options->default_model;
    if (f->shelf_count == 1) return f->shelves[0]->name;

    const char *found = NULL, *loading = NULL;
    size_t count = 0;
    for (size_t i = 0; i < f->shelf_count; i++) {
        const shelf *s = f->shelves[i];
        const model *m = shelf_find(s, (bytes){0});
        if (s->wanted && (!m || (!m->serving && m->state != MODEL_FAILED))) loading = s->name;
        if (!m || !m->serving || !cuts_out(m)) continue;
        found = s->name;
        count++;
    }
    /* One that is loading may be the one, and will say that it is. */
    if (count == 1 || (count == 0 && loading)) return found ? found : loading;
    error_format(err, ERR_INVALID,
                 count == 0 ? "no loaded model makes cut-outs; 'inferd pull' lists some"
                            : "several models here make cut-outs; name one with --default-model");
    return NULL;
}
