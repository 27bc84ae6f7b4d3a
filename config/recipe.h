/* Which of a model's tensors take a photo and give the answer. recipe_builder.h works it out as
 * the model loads; from then on, it is constant. */
#pragma once

#include "base/signature.h"
#include "config/detector.h"
#include "config/dictionary.h"
#include "config/model_settings.h"

/* How a maker pads a photo for an image-to-image model. The names are NumPy's. */
typedef enum mirroring {
    MIRROR_SYMMETRIC,
    MIRROR_REFLECT,          /* the last pixel is not repeated */
    MIRROR_SYMMETRIC_ALWAYS, /* even a side that is a multiple already goes on to the next */
} mirroring;

typedef struct recipe {
    bool takes_images;
    bool is_ocr_pipeline; /* so its steps take them, and none of the rest applies */
    bool marks_text;      /* its mask is of the cores of lines, which are no subject to cut out */
    error problem;        /* why it takes none, or why no task suits it; else of kind ERR_NONE */

    const char *family;     /* its name, or NULL */
    const char *guesses[8]; /* the keys of the image settings that nothing confirms */
    size_t guess_count;
    error label_doubt; /* why its labels may be the wrong ones; else of kind ERR_NONE */

    /* Places among the inputs. The other two are filled in for models that want them. */
    size_t input, pixel_mask, canvas_size;
    datatype type;
    uint32_t channels;
    bool has_batch_axis;

    /* Places among the outputs. A detector's `output` has its scores, and perhaps its boxes too. */
    size_t output, embedding;
    size_t rivals[8], rival_count; /* maps that replace `output` if a run shows them to be finer */
    detector detector;
    dictionary dictionary;
    mirroring mirroring;
    bool task_is_guess;  /* nothing but the shapes spoke for it */
    bool may_be_picture; /* although it is guessed to give three classes */
    bool ends_in_linear_layer;
    bool gives_indices;   /* if its map has one plane, that holds classes and is no mask */
    bool samples_corners; /* its maker resizes class indices by PyTorch's "nearest" */
} recipe;

/* With no tensor in any place. */
void recipe_init(recipe *r);
void recipe_free(recipe *r);

/* Whether the model can be asked for this, and if not, what it is for. */
bool recipe_allows(const recipe *r, const image_settings *s, image_task task, error *err);

/* For a recipe with guesses: a sentence that says what they are, and how to confirm them. */
void recipe_put_guess(buffer *out, const recipe *r, const image_settings *s);
/* The members "image" and, where they apply, "family", "refusal" and "guess", each after a comma.
 */
void recipe_put_json(buffer *out, const recipe *r, const image_settings *s);
