/* What a model says of one sample, read as its task reads it and kept as tensors to compare. For
 * the thread that is doing the request's work. */
#pragma once

#include "server/tasks/vision/result.h"
#include "text/tokenizer.h"

typedef enum sample_kind {
    SAMPLES_PHOTOS,
    SAMPLES_TEXTS,
    SAMPLES_REQUESTS,
    SAMPLES_MADE_UP
} sample_kind;

/* Each has one tensor, unless it says otherwise. */
typedef enum answer_form {
    ANSWER_CLASSES,   /* scores, with the classes on the last axis */
    ANSWER_VECTOR,    /* an embedding */
    ANSWER_RELEVANCE, /* one number */
    ANSWER_MAP,       /* a byte for each pixel: its class, or 1 for the subject */
    ANSWER_OBJECTS,   /* found items, and a second tensor with the numbers of their details */
    ANSWER_ENTITIES,  /* found items, whose boxes span their characters */
    ANSWER_LINE,      /* the bytes of the text that was read, and then each step's best score */
    ANSWER_DEPTHS,
    ANSWER_PICTURE,
    ANSWER_TENSORS, /* each output; the numbers of a sequence or a map are made an FP64 tensor */
} answer_form;

/* Some of the FP64 numbers in an answer's second tensor. */
typedef struct number_span {
    size_t first, count;
} number_span;

typedef struct found_item {
    double box[4]; /* x1, y1, x2, y2 */
    double score;
    uint64_t class_id;
    /* Else it scores a little too low for a reply, and is here to match one that scores a little
     * higher in another answer. */
    bool is_reported;
    number_span polygon, keypoints, mask; /* as a reply has them; the last is its run lengths */
} found_item;

/* It owns the data of its tensors. Zeroed, it is empty. */
typedef struct answer {
    tensor *tensors;
    size_t count;
} answer;

/* What reading needs to know of a sample. */
typedef struct sample_facts {
    sample_kind kind;
    image_size photo;
    pixel_format canvas;
    bytes text;
    encoding tokens;
    size_t prefix_size,
        unpooled; /* the model's prefix: its bytes, and tokens that are not pooled */
} sample_facts;

answer_form answer_form_of(const model_info *m, sample_kind kind);
/* Has the job ask for the outputs that are read. */
void answer_want_outputs(job *j, sample_kind kind);
/* Reads the outputs of the request's job as the model `m` would. Free `out` even if it fails. */
bool answer_read(request *r, const model_info *m, const sample_facts *facts, answer *out,
                 error *err);
size_t answer_size(const answer *a);
void answer_free(answer *a);
