/* Who judges the steps of each kind of pipeline, for registry_load(). */
#pragma once

#include "server/models/step_set.h"

extern const pipeline_examiner *const pipeline_examiners[PIPELINE_KIND_COUNT];
