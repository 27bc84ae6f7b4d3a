/* Jobs with made-up inputs, which try a model as it loads. They are for the loop. */
#pragma once

#include "base/agree.h"
#include "base/sample.h"
#include "server/scheduler/job.h"

/* Makes up every required input, and asks for every output. */
bool trial_job_fill(job *j, sample how, error *err);
/* For jobs that have run. The cost is a time. */
uint64_t trial_job_cost(const job *j);
bool trial_jobs_agree(const job *a, const job *b, rounding allowed);
