/* One request for each of several samples, on one model. It runs the loop until they are over. */
#pragma once

#include "base/progress.h"
#include "server/inference/request.h"

typedef struct pass pass;

struct pass {
    request_core *core;
    model *model;
    size_t count;
    bool one_at_a_time;
    const char *label; /* of a progress bar, or NULL */
    /* Begins a sample's chain of steps, whose last is pass_succeed(). */
    request_step *start;
    /* Whether the rest go on after this sample has failed. NULL says no. */
    bool (*tolerates)(pass *p, size_t index, const error *err);
    bool has_enough; /* a step sets it, so that no more begin */

    /* pass.c's. */
    size_t begun, ended;
    progress *progress;
    error failure;
};

/* A signal makes it fail with ERR_CANCELLED. */
bool pass_run(pass *p, error *err);
/* Fails in that way if a signal has come. */
bool pass_check_signals(error *err);

/* For the steps. */

pass *pass_of(const request *r);
size_t pass_index(const request *r);
/* Runs the model on the inputs of `lender`, for the same outputs. That may be another model's job,
 * since both go by their names. If the request's job wants outputs already, it gets only those. */
void pass_run_like(request *r, const job *lender, request_step *next);
void pass_succeed(request *r);
