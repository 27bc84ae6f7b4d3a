/* One loading of one version, from its files to its end. It is made of what the loading finds,
 * which any thread may read, and of its deployment, which is the scheduler's. A pipeline's
 * deployment has a state, statistics and places in a queue, but never an instance. */
#pragma once

#include "server/event/background_work.h"
#include "server/models/batching_proof.h"
#include "server/models/model_files.h"

/* What all models share. */
typedef struct model_host {
    const options *options;
    scheduler *scheduler;
    file_policy files;
    bool skips_trials;
    list models; /* every one, dismissed ones too */
    /* A model has changed its state, or can be freed. */
    void (*changed)(struct model_host *host);
} model_host;

/* Of what an image-to-image model gives. */
typedef struct picture_traits {
    uint32_t scale, planes;
    picture_range range;
} picture_traits;

typedef struct model {
    model_info info;
    deployment deployment;

    /* model.c's. */
    model_host *host;
    list in_host;
    model_source source;
    char *snapshot;
    background_work preparation;
    error preparation_failure;
    batching_proof *proof;
    uint64_t created_at, load_time;
    bool is_pipeline; /* false until its settings have been read */

    /* Its creator's, to set before the loop next turns. Unless NULL, it is a bare graph that a
     * command is trying out: it takes its device and provider options from these settings, has no
     * trial runs, and is not examined for photos or text. */
    const model_settings *runs_like;

    /* pipelines.c's. */
    struct step_set *steps; /* NULL unless it is a pipeline whose steps are all served */
    bool has_asked_for_steps;
    /* step_set.c's: how many sets it is in. */
    size_t pipelines;

    /* Its version set's. */
    bool serving;
    bool replaces_text; /* the model that was served when it began to load takes text */
    /* The task transform's, on the loop: zeroed until its first request has measured them. */
    picture_traits picture;
} model;

/* Starts to load it. One that cannot load is still a model, in MODEL_FAILED. It shares `stats`,
 * unless that is NULL. */
model *model_create(model_host *host, const model_source *source, model_stats *stats);
/* A dismissed model works for as long as it is held. Releasing accepts NULL. */
model *model_hold(model *m);
void model_release(model *m);
void model_dismiss(model *m);
/* Frees what it no longer needs, which may be the model. Never call it from an instance's event. */
void model_clean_up(model *m);
/* For shutting down: first this, and then, once the runners are gone, the other. */
void model_stop(model *m);
void model_destroy(model *m);
