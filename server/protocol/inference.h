/* What an inference request asks for, whatever its transport: which reads the message, and tells
 * these functions what it found. They check that against the model, and fill the job. For any one
 * thread. */
#pragma once

#include "server/inference/sequence_marks.h"
#include "server/protocol/shared_place.h"
#include "server/scheduler/job.h"

typedef enum choice { UNSAID, NO, YES } choice;

typedef struct output_form {
    choice binary;  /* REST's: gRPC has nothing else */
    size_t classes; /* if not 0, the classification extension's top k */
    shared_place place;
} output_form;

/* Zero it, and set `job`. */
typedef struct inference {
    job *job;
    sequence_marks *sequence; /* NULL if its model keeps none, and so ignores them */
    buffer id;
    bool binary_by_default;
    output_form *forms;   /* in the order of the job's outputs; NULL if it named none */
    bool borrows;         /* its reply may, from the job's outputs */
    buffer shared_inputs; /* each an `input` whose data is yet to be fetched */
} inference;

void inference_free(inference *i);

/* Both pass over a parameter that they do not know. */
bool inference_set_parameter(inference *i, const parameter *p, error *err);
bool output_set_parameter(output_form *form, const parameter *p, error *err);

bool inference_want_output(inference *i, bytes name, const output_form *form, error *err);
/* When the whole message has been read. */
bool inference_finish(inference *i, error *err);

/* Of the job's `n`th output. */
const output_form *inference_form(const inference *i, size_t n);
const char *inference_output_name(const inference *i, size_t n);
/* Then the reply has its name, type and shape, but not its data. */
bool output_is_shared(const inference *i, size_t n);
