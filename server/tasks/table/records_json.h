/* Reads the JSON bodies of TensorFlow Serving, KServe V1 and MLflow. For any thread. */
#pragma once

#include "server/tasks/table/frame.h"

/* The member of the request that holds the records. */
typedef enum records_form {
    FORM_INSTANCES,
    FORM_INPUTS,
    FORM_RECORDS,
    FORM_SPLIT,
    FORM_COUNT,
} records_form;

/* The text is as json_reader_start() wants it, and is changed. */
bool records_read_json(frame *f, char *text, size_t size, records_form *form, error *err);
