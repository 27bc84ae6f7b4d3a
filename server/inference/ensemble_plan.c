#include "server/inference/ensemble_plan.h"

#include <stdlib.h>

#include "config/ensemble_ports.h"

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
    return plan;
}

const pipeline_examiner ensemble_examiner = {examine, free};
