/* The protocol's inference request and response. Everything here is for any thread. */
#pragma once

#include "base/json_read.h"
#include "server/api/body.h"

typedef enum choice { UNSAID, NO, YES } choice;

typedef struct output_form {
    choice binary;
    size_t classes; /* if not 0, the classification extension's top k */
} output_form;

/* What a request says about its response. */
typedef struct inference {
    buffer id;
    bool binary_by_default;
    output_form *forms; /* in the order of the job's outputs; NULL if it named none */
    bool borrows;       /* its reply may, from the job's outputs */
} inference;

void inference_free(inference *i);

/* Fills the job. Its inputs may point into the body's binary part, but not into the text. */
bool inference_read(inference *i, body *b, job *j, error *err);

/* The reply takes at most so many bytes beside what it borrows. The
 * cost is for request_do(). */
size_t inference_most_bytes(const inference *i, const job *j);
size_t inference_writing_cost(const inference *i, const job *j);
bool inference_write(const inference *i, const job *j, reply *out, error *err);

/* For infer_read.c: one element of "inputs", and a body that is nothing but one tensor. Both
 * cut what they use off `binary`. */
bool input_read(json_reader *r, bytes *binary, job *j);
bool input_read_raw(bytes *binary, job *j, error *err);
