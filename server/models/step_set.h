/* The models that a pipeline runs: one loading of each step. When a step changes, its pipeline gets
 * a new set, and the requests that hold the old one go on with that. Any thread may read one; it is
 * held and released on the loop. */
#pragma once

#include "server/models/model.h"

typedef struct step_set step_set;

/* How the layer that runs a kind of pipeline judges its steps. On the loop. */
typedef struct pipeline_examiner {
    /* Returns what its requests will need, or NULL if the steps cannot work together. */
    void *(*examine)(const model_info *pipeline, const step_set *steps, error *err);
    void (*free)(void *plan);
} pipeline_examiner;

typedef struct bound_step {
    model *model;
    step_set *steps; /* its own, if it is a pipeline too */
} bound_step;

struct step_set {
    void *plan; /* the examiner's */
    const pipeline_examiner *examiner;
    size_t references;
    size_t depth, total; /* of pipelines, with this one; and of steps, at every depth */
    size_t count;
    bound_step items[];
};

/* Keeps the models loaded. The caller has the only reference. */
step_set *step_set_create(model *const *models, size_t count);
/* Both accept NULL. */
step_set *step_set_hold(step_set *s);
void step_set_release(step_set *s);

/* As deployment_check_open() and deployment_check_ready(), but a pipeline is as well as its steps.
 */
bool model_check_open(const model *m, error *err);
bool model_check_ready(const model *m, error *err);
