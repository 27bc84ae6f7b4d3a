/* A served model: its settings, its instances, its queue and its life from loading to ready.
 * Once it is ready, its name, settings, signature and recipe never change, and any thread may read
 * them. */
#pragma once

#include "config/recipe.h"
#include "server/models/job.h"
#include "server/models/replica.h"
#include "server/models/repository.h"
#include "server/models/stats.h"

typedef struct fleet fleet;
typedef struct proof proof;

typedef enum model_state { MODEL_LOADING, MODEL_WARMING, MODEL_READY, MODEL_FAILED } model_state;

struct model {
    fleet *fleet;
    const char *name, *version;
    const model_source *source;
    model_settings settings;
    signature signature;
    recipe recipe;

    model_state state;
    error failure;
    uint64_t created_at;

    site *sites; /* one for each device of the fleet */
    size_t site_count;
    list replicas, retired;
    bool spare_failed;

    /* What recovery goes by. */
    unsigned load_strikes; /* runners that died while loading it */
    unsigned crashes;      /* since a run last succeeded */
    uint64_t longest_run;  /* that succeeded, or 0 */

    /* What the trial runs found. */
    proof *proof;
    bool batching;
    bool rows_coupled;
    const char *batching_reason;
    int64_t sample_length; /* a length of dynamic axes that it accepted, or 0 */

    /* The queue's. */
    list waiting, in_line;
    size_t waiting_count, running;
    bool exclusive; /* a suspect is running, and nothing may run beside it */

    model_stats stats;
};

extern const instance_events model_events;

/* `source` must outlive the model. A model that cannot load is still a model, in MODEL_FAILED. */
model *model_create(fleet *f, const model_source *source);
/* Starts to load it, once the fleet has its devices. */
void model_start(model *m);
/* Ends its trial runs and its waiting jobs, and stops any runner of its own. */
void model_stop(model *m);
/* Its runners must have stopped. */
void model_destroy(model *m);

void model_fail(model *m, const error *err);
/* For proof.c. */
void model_note_warm(model *m);

/* Whether it takes requests, and if not, why. */
bool model_check_open(const model *m, error *err);
/* The same for probes, which should also hear that its only device is being replaced. */
bool model_check_ready(const model *m, error *err);

/* Whether clients should see the first axis as Triton's batch dimension. */
bool model_has_batch_axis(const model *m);

/* They all have one provider. NULL if it has no replica. */
static inline device *model_first_device(const model *m) {
    const replica *r = LIST_FIRST(&m->replicas, replica, link);
    return r ? r->site->device : NULL;
}
