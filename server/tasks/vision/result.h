/* Turns a model's outputs into what was asked of a photo. For any thread. */
#pragma once

#include "config/photo_options.h"
#include "image/depth.h"
#include "image/encode_order.h"
#include "image/pixels.h"
#include "server/inference/request.h"

/* One photo's run: how it was given to the model, and what came out. */
typedef struct photo_run {
    const model_info *model;
    const photo_options *options;
    image_size size; /* of the upright photo */
    image_density density;
    image *picture; /* its pixels are there only for a cut-out */
    pixel_format canvas;
    const tensor *outputs; /* those of result_want_outputs() */
    unsigned threads;
    request *request; /* which pays for what only the outputs can size */
} photo_run;

typedef struct result {
    buffer data;
    const char *media_type;
    image_box box; /* the part of the photo that a cut-out shows */
    depth_range depths;
    const char *idle_option; /* one that this model gives nothing to decide, or NULL */
} result;

void result_want_outputs(job *j, image_task task, const photo_options *o);
/* Whether the task needs the photo's own pixels, and the bytes that it takes beside them. */
bool result_needs_pixels(image_task task, const photo_options *o);
uint64_t result_memory(image_task task, const photo_options *o, uint64_t pixels);

/* Any task but TASK_TRANSFORM, which takes many runs. */
bool result_make(image_task task, const photo_run *run, result *out, error *err);

/* For a task whose answer covers the photo: the output that it is read from. */
const tensor *result_finest_map(const photo_run *run);
/* From the first output: each pixel's class, or 1 where a mask has its subject. */
bool result_read_classes(const photo_run *run, image *out, error *err);

/* The rest is for vision/. */

bool make_cutout(const photo_run *run, result *out, error *err);
bool make_segments(const photo_run *run, result *out, error *err);
bool make_depth(const photo_run *run, result *out, error *err);
bool make_classes(const photo_run *run, result *out, error *err);
bool make_embedding(const photo_run *run, result *out, error *err);
bool make_objects(const photo_run *run, result *out, error *err);
bool make_line(const photo_run *run, result *out, error *err);
image_encoding result_encoding(const photo_options *o);
uint64_t cutout_bytes(const photo_options *o, uint64_t pixels);

/* Fails with "its output is FP32 [1,2,3], `complaint`", and how to correct the guess. */
bool result_fail_output(const tensor *t, const char *complaint, error *err);
