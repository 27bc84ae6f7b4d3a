/* Writes a job's outputs as plain JSON: nested lists, strings, and an object for each map. For any
 * thread. */
#pragma once

#include "server/tasks/table/frame.h"

typedef enum predictions_form {
    /* TensorFlow Serving's, in which an only output goes without its name. */
    EACH_ROW,    /* {"predictions": [for each row, its part of each output]} */
    EACH_OUTPUT, /* {"outputs": {each output whole}} */
    /* MLflow's, which always name the output. */
    MLFLOW_FRAME, /* as EACH_ROW, with a list of one value as that value */
    MLFLOW_TENSORS,
} predictions_form;

/* What predictions_write() reserves, and its cost for request_do(). */
size_t predictions_most_bytes(const frame *f, const job *j);
size_t predictions_cost(const frame *f, const job *j);

/* Fails if the model has predicted NaN for a row, and names the columns that the row lacked. */
bool predictions_write(const frame *f, const job *j, predictions_form form, buffer *out,
                       error *err);
