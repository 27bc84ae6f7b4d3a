/* Image files on their way to being one job's input. Each is measured, so that memory can be waited
 * for, and then each is decoded. For any one thread. */
#pragma once

#include "server/tasks/vision/result.h"

enum { MOST_PHOTOS = 1024 }; /* in a request */

typedef struct photo_order {
    image_task what;
    bytes file; /* must outlive the request */
    photo_options options;
} photo_order;

typedef struct photo_source {
    bytes file;
    uint64_t pixels;
} photo_source;

/* Counts its pixels, and fails if they are too many, or if the task would lose pages of text. */
bool photo_source_measure(photo_source *s, image_task task, const options *o, error *err);

typedef struct photo_input {
    const photo_order *order; /* its task is TASK_AUTO if only the input is wanted */
    photo_source *sources;
    size_t count, measured, decoded;
    uint64_t memory; /* the most that one of them takes */
    uint64_t canvas; /* and that the model's inputs for one take */
    tensor tensor;
    image picture;
    photo_run run; /* all but the outputs */
} photo_input;

/* Whether the model does this task, and may make what the options ask for. */
bool photo_order_check(const photo_order *order, const model_info *m, error *err);

/* Then set each source's file. It borrows `order`, and must stay where it is. */
void photo_input_init(photo_input *in, const photo_order *order, const model_info *m, size_t count);
void photo_input_free(photo_input *in);

/* Each takes the next file. Decoding the last one leaves the job ready to run. */
bool photo_input_measure(photo_input *in, error *err);
bool photo_input_decode(photo_input *in, job *j, error *err);
