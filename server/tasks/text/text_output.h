/* What a model gave for one text, and the vector or the scores that this stands for. For any
 * thread. */
#pragma once

#include "server/tasks/text/order.h"

typedef struct text_output {
    const model_info *model;
    const tensor *tensor;
    size_t first, rows; /* the text's own: one for each token, or one in all */
    size_t width;
} text_output;

/* Fails if the tensor is not what the task needs for a text of so many tokens. */
bool text_output_open(const model_info *m, text_task task, const tensor *t, size_t tokens,
                      text_output *out, error *err);
/* How many values the task makes of it. */
size_t text_output_result_width(const text_output *o, text_task task);

/* `scratch` has room for that many floats, and for `width` more. Each fails rather than give a
 * number that is not finite. The first leaves the first `skipped` tokens out of its pooling. */
bool text_output_vector(const text_output *o, const text_order *order, size_t skipped,
                        float *scratch, float *out, error *err);
bool text_output_scores(const text_output *o, const text_order *order, float *scratch, float *out,
                        error *err);
/* The likeliest tag of a token, and its probability. */
bool text_output_tag(const text_output *o, size_t token_at, float *scratch, size_t *tag,
                     float *score, error *err);
