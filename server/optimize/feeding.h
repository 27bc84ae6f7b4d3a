/* Turns a sample into a job's inputs, as a server would turn the same photo, text or request. */
#pragma once

#include "base/sample.h"
#include "server/optimize/answer.h"

typedef struct sample_origin {
    char *name;     /* a file's path, or "FILE:LINE" */
    char *text;     /* for a text */
    char *document; /* for a reranker, whose query that is */
    sample made_up;
} sample_origin;

/* Fills the inputs of the request's job, and `facts`, whose `kind` must be set. Both of these must
 * outlive the request. */
void feeding_start(request *r, const sample_origin *origin, sample_facts *facts,
                   request_step *next);
