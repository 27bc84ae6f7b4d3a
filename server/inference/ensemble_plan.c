#include "server/inference/ensemble_plan.h"

#include <stdlib.h>

#include "config/ensemble_ports.h"

ensemble_plan *ensemble_plan_of(const model *m, const step_set *steps) {
    return steps && m->info.settings.pipeline.kind == PIPELINE_ENSEMBLE ? steps->plan : NULL;
}

static void free_plan(void *plan) {
    free(((ensemble_plan *)plan)->stateful);
    free(plan);
}

static bool add_stateful(ensemble_plan *plan, stateful_step step, error *err) {
    const char *name = step.model->info.name;
    for (size_t i = 0; i < plan->stateful_count; i++)
        if (strcmp(plan->stateful[i].model->info.name, name) == 0)
            return error_set(
                err, ERR_INVALID,
                "'%s' keeps one state for each sequence, so it cannot be a step more than once",
                name);
    plan->stateful = xrealloc(plan->stateful, plan->stateful_count + 1, sizeof step);
    plan->stateful[plan->stateful_count++] = step;
    return true;
}

static bool list_stateful(ensemble_plan *plan, const pipeline_settings *p, const step_set *steps,
                          error *err) {
    for (size_t i = 0; i < steps->count; i++) {
        model *m = steps->items[i].model;
        const ensemble_plan *inner = ensemble_plan_of(m, steps->items[i].steps);
        bool ok =
            !model_keeps_sequences(&m->info) ||
            add_stateful(plan, (stateful_step){m, p->steps[i].version != HIGHEST_VERSION}, err);
        for (size_t n = 0; ok && inner && n < inner->stateful_count; n++)
            ok = add_stateful(plan, inner->stateful[n], err);
        if (!ok) return pipeline_blame_step(p, i, err);
    }
    return true;
}

static void *examine(const model_info *ensemble, const step_set *steps, error *err) {
    const model_info **models = (const model_info **)xcalloc(steps->count, sizeof(model_info *));
    for (size_t i = 0; i < steps->count; i++)
        models[i] = &steps->items[i].model->info;
    bool ok = ensemble_check_ports(ensemble, models, err);
    free((void *)models);
    if (!ok) return NULL;

    ensemble_plan *plan = xcalloc(1, sizeof *plan + steps->count * sizeof *plan->gates);
    for (size_t i = 0; i < steps->count; i++)
        step_gate_init(&plan->gates[i], ensemble->settings.pipeline.most_inflight);
    if (list_stateful(plan, &ensemble->settings.pipeline, steps, err)) return plan;
    free_plan(plan);
    return NULL;
}

const pipeline_examiner ensemble_examiner = {examine, free_plan};
