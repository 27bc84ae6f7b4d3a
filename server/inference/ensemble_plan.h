/* What the requests of one ensemble share, for as long as its steps stay the same. On the loop. */
#pragma once

#include "server/inference/step_gate.h"

/* A model that keeps sequences. */
typedef struct stateful_step {
    model *model;
    bool names_version;
} stateful_step;

typedef struct ensemble_plan {
    stateful_step *stateful; /* at every depth */
    size_t stateful_count;
    /* The most that the latest request held between its steps, and the size of its inputs. */
    size_t peak_bytes, input_bytes;
    step_gate gates[];
} ensemble_plan;

extern const pipeline_examiner ensemble_examiner;

/* NULL unless it is an ensemble with steps that fit. */
ensemble_plan *ensemble_plan_of(const model *m, const step_set *steps);
