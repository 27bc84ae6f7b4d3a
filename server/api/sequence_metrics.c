#include "server/api/sequence_metrics.h"

typedef void series_writer(exposition *e, const model *m);

static void put_alive(exposition *e, const model *m) {
    const model_stats *stats = m->deployment.stats;
    uint64_t alive = stats->sequences_started;
    for (size_t why = 0; why < SEQUENCE_ENDING_COUNT; why++)
        alive -= stats->sequences_ended[why];
    expose_model(e, m);
    expose_count(e, alive);
}

static void put_started(exposition *e, const model *m) {
    expose_model(e, m);
    expose_count(e, m->deployment.stats->sequences_started);
}

static void put_ended(exposition *e, const model *m) {
    static const char *const reasons[SEQUENCE_ENDING_COUNT] = {
        [SEQUENCE_FINISHED] = "finished", [SEQUENCE_RESTARTED] = "restarted",
        [SEQUENCE_EXPIRED] = "expired",   [SEQUENCE_FAILED] = "failed",
        [SEQUENCE_UNLOADED] = "unloaded",
    };
    for (size_t why = 0; why < SEQUENCE_ENDING_COUNT; why++) {
        expose_model(e, m);
        expose_label(e, "reason", reasons[why]);
        expose_count(e, m->deployment.stats->sequences_ended[why]);
    }
}

static void put_for_each(exposition *e, const registry *reg, series_writer *put) {
    for (size_t i = 0; i < reg->model_count; i++) {
        const model *m = reg->models[i];
        /* Until then, another thread may be writing its settings. */
        if (m->deployment.state != MODEL_PREPARING && model_keeps_sequences(&m->info)) put(e, m);
    }
}

void expose_sequences(exposition *e, const registry *reg) {
    expose_family(e, "inferd_sequences", "gauge", "Sequences that are alive.");
    put_for_each(e, reg, put_alive);
    expose_family(e, "inferd_sequences_started_total", "counter", "Sequences that have begun.");
    put_for_each(e, reg, put_started);
    expose_family(e, "inferd_sequences_ended_total", "counter", "Sequences that have ended.");
    put_for_each(e, reg, put_ended);
}
