/* What a short-lived runner found out about one provider. Asking a child means that a broken driver
 * cannot hurt the front. */
#pragma once

#include "server/runners/process.h"

typedef struct survey {
    finding *findings;
    size_t finding_count;
    hardware *hardware;
    size_t hardware_count;

    /* Private. */
    process *process; /* NULL once it is over */
    bool complete;
} survey;

/* `s` must be zeroed, and stay where it is. */
void survey_start(survey *s, const process_plan *plan);
bool survey_is_over(const survey *s);
/* Kills its runner, for not answering. */
void survey_abort(survey *s);
void survey_free(survey *s);

/* The first problem, or NULL if the provider is usable. */
const finding *survey_problem(const survey *s);
