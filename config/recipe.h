/* Which of a model's tensors take a photo and give the answer. Working it out also completes the
 * model's image settings; from then on, both are constant. */
#pragma once

#include "base/signature.h"
#include "config/model_settings.h"

#define NO_TENSOR SIZE_MAX

typedef struct recipe {
    bool takes_images;
    error problem; /* why it takes none, or why no task suits it; else of kind ERR_NONE */

    /* Places among the inputs. The other two are filled in for models that want them. */
    size_t input, pixel_mask, canvas_size;
    datatype type;
    uint32_t channels;
    bool has_batch_axis;

    /* Places among the outputs. A detector's `output` has its scores, and perhaps its boxes too. */
    size_t output, boxes, classes, embedding;
    bool task_is_guess; /* nothing but the shapes spoke for it */
} recipe;

void recipe_work_out(const signature *graph, model_settings *settings, recipe *out);

/* Whether the model can be asked for this, and if not, what it is for. */
bool recipe_allows(const recipe *r, const image_settings *s, image_task task, error *err);

/* For recipe.c. */
bool recipe_read_outputs(const signature *graph, model_settings *settings, recipe *out, error *err);
