/* One input of an inference request, from its name until it is in the job. For any one thread. */
#pragma once

#include "server/protocol/inference.h"

/* Zero it, and set `inference`. */
typedef struct input {
    inference *inference;
    bytes name; /* borrowed; NULL until it is known to be one of the model's */
    size_t index;
    tensor tensor;
    bool is_text; /* its data came as JSON, so a file in it can only be base64 */
    bool is_base64;
    shared_place place;
} input;

/* First describe it, in any order. */
bool input_set_name(input *in, bytes name, error *err);
bool input_set_datatype(input *in, bytes name, error *err);
bool input_add_dimension(input *in, int64_t size, error *err);
/* Passes over a parameter that it does not know. */
bool input_set_parameter(input *in, const parameter *p, error *err);

const tensor_spec *input_spec(const input *in);

/* One that lies in shared memory is given no data: go on to input_finish(). */
static inline bool input_is_shared(const input *in) {
    return place_is_given(&in->place);
}

/* Else give it data, in one of three ways. The first is for data that the caller makes itself, in
 * room from job_alloc(). The others take it in the protocol's binary layout: what is lent lies in
 * the arena of inputs, and stays there until the job has run. */
bool input_check_form(const input *in, error *err);
bool input_lend_binary(input *in, bytes data, error *err);
bool input_copy_binary(input *in, bytes data, error *err);
/* Whether the tensor's data is what its type and shape promise. */
bool input_check_data(const input *in, error *err);

/* Decodes strings that are in base64, and hands it to the job. */
bool input_finish(input *in, error *err);
/* The same for data that is to be taken as it is. */
bool input_add_to_job(input *in, error *err);
/* For one of `shared_inputs`, once its tensor has been copied to room from job_alloc(). */
bool input_finish_shared(input *in, error *err);
/* Puts its name, if it has one by now, before an error of any of these. Yields false. */
bool input_blame(const input *in, error *err);
