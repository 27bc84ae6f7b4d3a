/* What the requests of one ensemble share, for as long as its steps stay the same. On the loop. */
#pragma once

#include "server/inference/step_gate.h"

typedef struct ensemble_plan {
    /* The most that the latest request held between its steps, and the size of its inputs. */
    size_t peak_bytes, input_bytes;
    step_gate gates[];
} ensemble_plan;

extern const pipeline_examiner ensemble_examiner;
