/* Questions to the registry. None changes it. */
#include <stdlib.h>

#include "base/text.h"
#include "server/models/registry.h"

const char *registry_runtime_version(const registry *reg) {
    for (size_t i = 0; i < reg->devices.count; i++)
        if (*reg->devices.all[i]->family.runtime_version)
            return reg->devices.all[i]->family.runtime_version;
    return "";
}

size_t registry_count(const registry *reg, model_state state) {
    size_t count = 0;
    for (size_t i = 0; i < reg->model_count; i++)
        count += reg->models[i]->source.selected && reg->models[i]->deployment.state == state;
    return count;
}

/* After the start, a version that fails to replace another makes nothing unready. */
static bool check_version_set(const version_set *s, error *err) {
    bool serves = false;
    EACH_VERSION (s, v) {
        const model *m = version_shown(v);
        if (!m) continue;
        bool counts = m->serving || (s->required && !s->proven && m->source.selected);
        if (counts && !model_check_ready(m, err)) return false;
        serves |= m->serving;
    }
    if (!s->required || (serves && s->proven) || s->on_disk_count == 0) return true;
    const error *failure = version_set_failure(s);
    return error_set(err, ERR_UNAVAILABLE, "model '%s' %s%s", s->name,
                     failure ? "failed to load: " : "is still loading",
                     failure ? failure->text : "");
}

static bool has_models_in(const registry *reg, size_t root) {
    for (size_t i = 0; i < reg->set_count; i++)
        if (reg->sets[i]->root == root) return true;
    return false;
}

bool registry_check_ready(const registry *reg, error *err) {
    if (!reg->has_devices)
        return error_set(err, ERR_UNAVAILABLE, "the server is still choosing its devices");
    const options *o = reg->options;
    if (!o->strict_readiness) return true;
    for (size_t root = 0; o->control == CONTROL_AUTO && root < o->path_count; root++)
        if (!has_models_in(reg, root))
            return error_set(err, ERR_UNAVAILABLE, "%s holds no models", o->paths[root]);
    for (size_t i = 0; i < reg->set_count; i++)
        if (!check_version_set(reg->sets[i], err)) return false;
    return true;
}

static int compare_name(const void *key, const void *item) {
    return bytes_compare(*(const bytes *)key, bytes_of((*(version_set *const *)item)->name));
}

static void suggest_name(const registry *reg, bytes name, error *err) {
    suggestion nearest = {.wrong = name};
    for (size_t i = 0; i < reg->set_count; i++)
        suggestion_offer(&nearest, reg->sets[i]->name);
    error fault = *err;
    if (nearest.best)
        error_format(err, fault.kind, "%s; did you mean '%s'?", fault.text, nearest.best);
    else
        error_format(err, fault.kind, "%s; POST /v2/repository/index lists the models", fault.text);
}

static version_set *search(const registry *reg, bytes name) {
    version_set *const *found =
        reg->set_count == 0
            ? NULL
            : (version_set *const *)bsearch(&name, (const void *)reg->sets, reg->set_count,
                                            sizeof(version_set *), compare_name);
    return found ? *found : NULL;
}

version_set *registry_find_versions(const registry *reg, bytes name, error *err) {
    version_set *s = search(reg, name);
    if (s) return s;
    error_format(err, ERR_NOT_FOUND, "there is no model '%.*s'", BYTES_ARG(name));
    suggest_name(reg, name, err);
    return NULL;
}

/* Triton's words, which its clients look for. */
#define UNKNOWN_MODEL "Request for unknown model: "

version_set *registry_find_requested(const registry *reg, bytes name, error *err) {
    version_set *s = search(reg, name);
    if (s) return s;
    error_format(err, ERR_NOT_FOUND, UNKNOWN_MODEL "'%.*s' is not found", BYTES_ARG(name));
    suggest_name(reg, name, err);
    return NULL;
}

version_set *registry_only_set(const registry *reg) {
    version_set *only = NULL;
    for (size_t i = 0; i < reg->set_count; i++) {
        if (reg->sets[i]->count > 0 && reg->sets[i]->versions->source.is_step) continue;
        if (only) return NULL;
        only = reg->sets[i];
    }
    return only;
}

model *registry_find(const registry *reg, bytes name, bytes version, error *err) {
    const version_set *s = registry_find_requested(reg, name, err);
    model *m = s ? version_set_find(s, version) : NULL;
    if (m || !s) return m;

    const model *usual = version_set_find(s, (bytes){0});
    if (usual)
        error_format(err, ERR_NOT_FOUND,
                     UNKNOWN_MODEL "'%s' version %.*s is not found; its highest is %s", s->name,
                     BYTES_ARG(version), usual->info.version);
    else if (s->wanted)
        error_format(err, ERR_UNAVAILABLE, "model '%s' is still loading", s->name);
    else
        error_format(err, ERR_UNAVAILABLE,
                     UNKNOWN_MODEL "'%s' has no available versions, as it is not loaded; POST "
                                   "/v2/repository/models/NAME/load loads it",
                     s->name);
    return NULL;
}

bool registry_check_model(const registry *reg, bytes name, bytes version, error *err) {
    const version_set *s = registry_find_versions(reg, name, err);
    if (s && !s->wanted && reg->options->control == CONTROL_ON_DEMAND) return true;
    const model *m = registry_find(reg, name, version, err);
    return m && model_check_ready(m, err);
}

const char *registry_only_name(const registry *reg, error *err) {
    if (reg->options->default_model) return reg->options->default_model;
    const version_set *only = registry_only_set(reg);
    if (only) return only->name;
    error_format(err, ERR_INVALID, "there are %zu models here; name one with --default-model",
                 reg->set_count);
    return NULL;
}

static const char *find_only_fit(const registry *reg, const model_need *need, error *err) {
    const char *found = NULL, *loading = NULL;
    size_t count = 0;
    for (size_t i = 0; i < reg->set_count; i++) {
        const version_set *s = reg->sets[i];
        const model *m = version_set_find(s, (bytes){0});
        if (s->wanted && (!m || (!m->serving && m->deployment.state != MODEL_FAILED)))
            loading = s->name;
        if (!m || !m->serving || !need->fits(&m->info, need->task)) continue;
        found = s->name;
        count++;
    }
    /* One that is loading may be the one, and will say that it is. */
    if (count == 1 || (count == 0 && loading)) return found ? found : loading;
    error_format(err, ERR_INVALID, "%s", count == 0 ? need->none : need->several);
    return NULL;
}

const char *registry_fitting_name(const registry *reg, const model_need *need, error *err) {
    const char *usual = registry_only_name(reg, err);
    const model *m = usual ? registry_find(reg, bytes_of(usual), (bytes){0}, err) : NULL;
    if (usual && (reg->set_count == 1 || !m || !m->serving || need->fits(&m->info, need->task)))
        return usual;
    return find_only_fit(reg, need, err);
}

static bool cuts_out(const model_info *m, int unused) {
    (void)unused;
    image_task task = m->settings.image.task;
    return m->recipe.problem.kind == ERR_NONE && (task == TASK_CUTOUT || task == TASK_MASK);
}

const char *registry_default_name(const registry *reg, error *err) {
    static const model_need need = {
        .fits = cuts_out,
        .none = "no loaded model makes cut-outs; 'inferd pull' lists some",
        .several = "several models here make cut-outs; name one with --default-model"};
    const char *usual = registry_only_name(reg, err);
    return usual ? usual : find_only_fit(reg, &need, err);
}
