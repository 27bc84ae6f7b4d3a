/* Ties each pipeline to the models that now serve its steps' names. A pipeline is loading while one
 * of them is, and has failed for as long as one is absent, broken or unfit. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "server/models/registry.h"

/* Ensembles within ensembles multiply. */
enum { MOST_DEPTH = 8, MOST_STEPS_IN_ALL = 1024 };

static version_set *set_of_step(const registry *reg, const pipeline_step *step, error *err) {
    return registry_find_versions(reg, bytes_of(step->model), err);
}

static bool sets_have(const set_list *sets, const char *name) {
    for (size_t i = 0; i < sets->count; i++)
        if (strcmp(sets->items[i]->name, name) == 0) return true;
    return false;
}

static void add_set(set_list *sets, version_set *s) {
    if (!s || sets_have(sets, s->name)) return;
    sets->items =
        (version_set **)xrealloc((void *)sets->items, sets->count + 1, sizeof(version_set *));
    sets->items[sets->count++] = s;
}

static void add_steps_of(const registry *reg, const model *m, set_list *sets) {
    for (size_t i = 0; m && m->is_pipeline && i < m->info.settings.pipeline.step_count; i++)
        add_set(sets, set_of_step(reg, &m->info.settings.pipeline.steps[i], &(error){0}));
}

static void add_inner_steps(const registry *reg, set_list *sets) {
    for (size_t i = 0; i < sets->count; i++)
        add_steps_of(reg, version_set_find(sets->items[i], (bytes){0}), sets);
}

set_list registry_list_steps(const registry *reg, const version_set *s) {
    set_list steps = {0};
    EACH_VERSION (s, v) {
        add_steps_of(reg, v->serving, &steps);
        add_steps_of(reg, v->coming, &steps);
    }
    add_inner_steps(reg, &steps);
    return steps;
}

/* A pipeline within another is a model too, so one level is enough. */
void registry_note_steps_used(const registry *reg, uint64_t now) {
    LIST_EACH (&reg->host.models, model, in_host, m) {
        if (!m->is_pipeline || m->deployment.dismissed) continue;
        const pipeline_settings *p = &m->info.settings.pipeline;
        for (size_t i = 0; i < p->step_count; i++) {
            version_set *s = set_of_step(reg, &p->steps[i], &(error){0});
            if (s) s->used_at = now;
        }
    }
}

static bool is_a_step(const registry *reg, const version_set *s) {
    bool found = false;
    for (size_t i = 0; !found && i < reg->set_count; i++) {
        if (!reg->sets[i]->wanted) continue;
        set_list steps = registry_list_steps(reg, reg->sets[i]);
        found = sets_have(&steps, s->name);
        free((void *)steps.items);
    }
    return found;
}

void registry_unload_steps(const registry *reg, const version_set *s) {
    set_list steps = registry_list_steps(reg, s);
    /* One may be the step of another that comes after it. */
    for (bool any = true; any;) {
        any = false;
        for (size_t i = 0; i < steps.count; i++) {
            version_set *step = steps.items[i];
            if (!step->wanted || !step->is_only_a_step || is_a_step(reg, step)) continue;
            step->wanted = false;
            any = true;
        }
    }
    free((void *)steps.items);
}

static bool check_for_cycle(const registry *reg, const model *m, error *err) {
    const pipeline_settings *p = &m->info.settings.pipeline;
    set_list reached = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < p->step_count; i++) {
        add_set(&reached, set_of_step(reg, &p->steps[i], &(error){0}));
        add_inner_steps(reg, &reached);
        if (!sets_have(&reached, m->info.name)) continue;
        error_format(err, ERR_INVALID,
                     "it leads back to '%s', and pipelines cannot contain each other in a cycle",
                     m->info.name);
        ok = pipeline_blame_step(p, i, err);
    }
    free((void *)reached.items);
    return ok;
}

/* Only as a pipeline begins to load, or a step could never be unloaded. */
static void ask_for_steps(const registry *reg, const pipeline_settings *p) {
    for (size_t i = 0; i < p->step_count; i++) {
        version_set *s = set_of_step(reg, &p->steps[i], &(error){0});
        if (s && (!s->wanted || (s->is_only_a_step && version_set_failure(s))))
            version_set_ask_as_step(s);
    }
}

typedef enum availability { FOUND, LACKING, AWAITED } availability;

static availability find_step(const registry *reg, const model *pipeline, const pipeline_step *step,
                              model **out, error *err) {
    const version_set *s = set_of_step(reg, step, err);
    if (!s) return LACKING;
    char version[sizeof pipeline->source.version] = "";
    if (step->version != HIGHEST_VERSION)
        snprintf(version, sizeof version, "%" PRId64, step->version);
    model *m = *out = version_set_find(s, bytes_of(version));
    bool serves = m && m->serving && m->deployment.state == MODEL_READY;
    /* One that is not yet ready must not be judged by a version that is about to be replaced. */
    if (serves && pipeline->deployment.state == MODEL_READY) return FOUND;
    if (!version_set_is_settled(s) || (m && m->serving && m->deployment.state < MODEL_READY))
        return AWAITED;
    if (serves) return FOUND;

    if (m) {
        deployment_check_open(&m->deployment, err);
    } else {
        const model *highest = version_set_find(s, (bytes){0});
        if (highest)
            error_format(err, ERR_NOT_FOUND,
                         "model '%s' has no version '%s' loaded; its highest is %s", s->name,
                         version, highest->info.version);
        else
            error_format(err, ERR_UNAVAILABLE, "model '%s' is not loaded", s->name);
        if (step->version == 0 && s->wanted)
            error_prepend(err, "its model_version is 0 or left out, and -1 would be the highest");
    }
    return LACKING;
}

/* Steps that are still loading are waited for even if another is lacking, so that the verdict does
 * not depend on which was quicker. */
static availability find_steps(const registry *reg, const model *m, model **out, error *err) {
    const pipeline_settings *p = &m->info.settings.pipeline;
    availability worst = FOUND;
    for (size_t i = 0; i < p->step_count; i++) {
        error why;
        availability each = find_step(reg, m, &p->steps[i], &out[i], &why);
        if (each == LACKING && worst == FOUND) {
            *err = why;
            pipeline_blame_step(p, i, err);
        }
        worst = MAX(worst, each);
    }
    return worst;
}

static bool is_bound_to(const step_set *s, model *const *models) {
    for (size_t i = 0; s && i < s->count; i++)
        if (s->items[i].model != models[i] || s->items[i].steps != models[i]->steps) return false;
    return s;
}

static bool examine(const registry *reg, const model *m, step_set *s, error *err) {
    if (s->depth > MOST_DEPTH)
        return error_set(err, ERR_INVALID, "pipelines may be nested up to %d deep", MOST_DEPTH);
    if (s->total > MOST_STEPS_IN_ALL)
        return error_set(err, ERR_INVALID,
                         "with those of the pipelines within it, it has %zu steps, and may have "
                         "up to %d",
                         s->total, MOST_STEPS_IN_ALL);
    s->examiner = reg->examiners[m->info.settings.pipeline.kind];
    return !s->examiner || (s->plan = s->examiner->examine(&m->info, s, err));
}

static void announce(model *m) {
    buffer steps = {0};
    for (size_t i = 0; i < m->steps->count; i++) {
        const model_info *step = &m->steps->items[i].model->info;
        buffer_printf(&steps, "%s%s (version %s)", i > 0 ? ", " : "", step->name, step->version);
    }
    if (m->load_time == 0) m->load_time = clock_now() - m->created_at;
    log_write(LOG_INFO, m->info.name, "is ready: version %s, a pipeline of %s", m->info.version,
              buffer_text(&steps));
    buffer_free(&steps);
}

static void replace_steps(model *m, step_set *steps) {
    step_set_release(m->steps);
    m->steps = steps;
}

/* Returns whether that is news. */
static bool enter(model *m, model_state state, const error *why) {
    deployment *d = &m->deployment;
    if (d->state == state && (!why || strcmp(d->failure.text, why->text) == 0)) return false;
    error failure = why ? *why : (error){0};
    if (why) failure.kind = ERR_INVALID; /* or its version set would load it again and again */
    deployment_enter(d, state, &failure);
    return true;
}

/* Steps that are unfit stay bound, so that they are examined again only when one has changed. */
static void bind_steps(const registry *reg, model *m, model *const *models) {
    error err;
    replace_steps(m, step_set_create(models, m->info.settings.pipeline.step_count));
    if (examine(reg, m, m->steps, &err)) {
        enter(m, MODEL_READY, NULL);
        announce(m);
    } else {
        enter(m, MODEL_FAILED, &err);
    }
}

/* A direct caller would have an unloaded step loaded again, and so must the pipeline's next. */
static bool unload_with_its_step(const registry *reg, const model *m) {
    const pipeline_settings *p = &m->info.settings.pipeline;
    for (size_t i = 0; reg->options->control == CONTROL_ON_DEMAND && i < p->step_count; i++) {
        const version_set *step = set_of_step(reg, &p->steps[i], &(error){0});
        if (!step || step->wanted) continue;
        version_set *own = registry_find_versions(reg, bytes_of(m->info.name), &(error){0});
        own->wanted = own->required = false;
        return true;
    }
    return false;
}

static bool review_with(const registry *reg, model *m, model **models) {
    error err, lack;
    availability found = find_steps(reg, m, models, &lack);
    if (found == FOUND && is_bound_to(m->steps, models)) return false;
    if (!check_for_cycle(reg, m, &err)) {
        replace_steps(m, NULL);
        return enter(m, MODEL_FAILED, &err);
    }
    if (!m->has_asked_for_steps) {
        m->has_asked_for_steps = true;
        ask_for_steps(reg, &m->info.settings.pipeline);
    } else if (found == FOUND) {
        bind_steps(reg, m, models);
    } else if (!unload_with_its_step(reg, m)) {
        replace_steps(m, NULL);
        return found == AWAITED ? enter(m, MODEL_LOADING, NULL) : enter(m, MODEL_FAILED, &lack);
    }
    return true;
}

bool registry_review_pipelines(registry *reg) {
    bool any = false;
    LIST_EACH (&reg->host.models, model, in_host, m) {
        if (!m->is_pipeline) continue;
        if (m->deployment.dismissed) {
            replace_steps(m, NULL);
            continue;
        }
        model **models = (model **)xcalloc(m->info.settings.pipeline.step_count, sizeof(model *));
        any |= review_with(reg, m, models);
        free((void *)models);
    }
    return any;
}

void registry_release_steps(registry *reg) {
    LIST_EACH (&reg->host.models, model, in_host, m)
        replace_steps(m, NULL);
}
