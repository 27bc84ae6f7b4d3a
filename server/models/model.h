/* One loading of one version: its settings, its instances, its queue and its life from loading to
 * ready. Once it is ready, its name, settings, signature and recipe never change, and any thread
 * may read them. */
#pragma once

#include "config/recipe.h"
#include "server/event/background_work.h"
#include "server/repository/source.h"
#include "server/scheduler/job.h"
#include "server/scheduler/replica.h"
#include "server/scheduler/stats.h"

typedef struct registry registry;
typedef struct batching_proof batching_proof;

typedef enum model_state {
    MODEL_PREPARING,
    MODEL_LOADING,
    MODEL_WARMING,
    MODEL_READY,
    MODEL_FAILED
} model_state;

struct model {
    registry *registry;
    const char *name, *version;
    model_source source;
    char *snapshot; /* the copy of its file that runners load, or NULL */
    size_t size;    /* of that copy, with its weights */
    model_settings settings;
    signature signature; /* the graph's */
    signature wire;      /* the same tensors, as config.pbtxt shows them to clients */
    recipe recipe;

    model_state state;
    error failure;
    uint64_t created_at, load_time;
    struct {
        background_work background;
        error failure;
    } preparation;

    list in_registry, in_set;
    bool serving, dismissed;
    size_t holders;

    site *sites; /* one for each device of the registry */
    size_t site_count;
    list replicas, retired;
    bool spare_failed;
    struct {
        bool active;
        bool too_slow; /* a request has been, so it gets none */
        uint64_t backlog, needed_at;
    } per_core;

    /* What recovery goes by. */
    unsigned load_strikes; /* runners that died while loading it */
    unsigned crashes;      /* since a run last succeeded */
    uint64_t longest_run;  /* that succeeded, or 0 */

    /* What the trial runs found. */
    batching_proof *proof;
    bool batching;
    bool rows_coupled;
    bool rows_independent; /* so a batch may be made up with rows that nobody asked for */
    const char *batching_reason;
    int64_t sample_length; /* a length of dynamic axes that it accepted, or 0 */
    struct {
        uint64_t started_at; /* 0 until the trial runs have ended */
        int64_t most_rows;
    } tuning;

    /* The queue's. */
    list waiting, in_line;
    size_t waiting_count, running;
    bool exclusive; /* a suspect is running, and nothing may run beside it */

    model_stats *stats;
};

extern const instance_events model_events;

/* Starts to load it. One that cannot load is still a model, in MODEL_FAILED. It shares `stats`,
 * unless that is NULL. This group is in lifetime.c. */
model *model_create(registry *reg, const model_source *source, model_stats *stats);
/* A dismissed model works for as long as it is held. Releasing accepts NULL. */
model *model_hold(model *m);
void model_release(model *m);
void model_dismiss(model *m);
/* Frees what it no longer needs, which may be the model. Never call it from an instance's event. */
void model_clean_up(model *m);
/* For shutting down: first this, and then, once the runners are gone, the other. */
void model_stop(model *m);
void model_destroy(model *m);

void model_fail(model *m, const error *err);
/* For tuning.c. */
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
