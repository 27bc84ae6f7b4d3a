/* A pipeline is a model with no file, which names other served models as its steps. This is what
 * its settings say of them. */
#pragma once

#include <jansson.h>

#include "base/pairs.h"

typedef enum pipeline_kind {
    PIPELINE_NONE,
    PIPELINE_ENSEMBLE,
    PIPELINE_OCR,
    PIPELINE_KIND_COUNT
} pipeline_kind;

/* The places of an OCR pipeline's steps. It may lack the last. */
enum { OCR_DETECTOR, OCR_RECOGNIZER, OCR_DIRECTION, OCR_STEP_COUNT };

enum { HIGHEST_VERSION = -1 };

/* Ties a tensor of a step's model to one of the ensemble's. */
typedef struct tensor_link {
    char *port;    /* the model's name for it */
    size_t tensor; /* its place among the pipeline's `tensors` */
} tensor_link;

typedef struct link_list {
    tensor_link *items;
    size_t count;
} link_list;

/* NULL if that port is not mapped. */
const tensor_link *links_find(const link_list *links, const char *port);

typedef struct pipeline_step {
    char *model;
    int64_t version;
    const char *role;          /* in OCR; else NULL */
    link_list inputs, outputs; /* in an ensemble */
} pipeline_step;

/* The writer of an ensemble's input. */
#define NO_STEP SIZE_MAX

typedef struct ensemble_tensor {
    char *name;
    size_t writer; /* the place of a step */
} ensemble_tensor;

typedef struct pipeline_settings {
    pipeline_kind kind;
    pipeline_step *steps;
    size_t step_count;
    buffer ignored; /* keys of its inferd.json that are for other models, with commas between */

    /* An ensemble's. Its inputs come first among the tensors, in their order. */
    ensemble_tensor *tensors;
    size_t tensor_count;
    size_t *results;        /* the tensor that is each of its outputs */
    uint64_t most_inflight; /* requests open at each step; 0 for any number */
} pipeline_settings;

/* As its metadata has it. */
const char *pipeline_platform(pipeline_kind kind);

/* The step is added even if its name is refused. */
bool pipeline_add_step(pipeline_settings *p, const char *model, error *err);
/* Reads the value of "ocr" in inferd.json. */
bool pipeline_read_ocr(json_t *object, pipeline_settings *p, error *err);
void pipeline_settings_free(pipeline_settings *p);

/* Puts the step's number or role, and its model, before the error. Yields false. */
bool pipeline_blame_step(const pipeline_settings *p, size_t step, error *err);
