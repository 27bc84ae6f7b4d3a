/* A family of image models: how to know one, how its maker feeds it, and how its answer is read.
 * The rows are in families_*.c, and family_table.h chooses among them. */
#pragma once

#include "base/operator_summary.h"
#include "config/recipe.h"

/* The origin of the settings that a row gives. */
#define FAMILY "its family"

#define IMAGENET "mean=[0.485,0.456,0.406] std=[0.229,0.224,0.225]"
#define YOLO_LETTERBOX "fit=letterbox pad=114 filter=linear width=640 height=640"

/* All that is known of a model when its family is chosen. */
typedef struct evidence {
    const spec_list *inputs, *outputs;
    const tensor_spec *input; /* the one that takes the photo */
    const pair_list *metadata;
    const json_t *config;     /* Hugging Face's config.json, or NULL */
    bool has_processor;       /* its preprocessor_config.json, which `settings` already follow */
    bool knows_normalization; /* from that or any other file */
    const operator_summary *operators;
    const image_settings *settings; /* so far: from files, metadata and the input's shape */
    size_t labels;
} evidence;

/* What a match rests on, the weakest first. */
typedef enum match {
    NO_MATCH,
    BY_SHAPES,
    BY_OPERATORS,
    BY_NAMES,
    BY_METADATA, /* the graph's, or `architectures` and `model_type` in config.json */
    BY_SETTINGS,
} match;

/* A group of rows ends with one that has no name. */
typedef struct family {
    const char *name; /* which "family" in inferd.json takes too */
    match (*recognize)(const evidence *e);

    image_task task;
    /* Image settings as KEY=VALUE, with spaces between. Files and metadata beat them. */
    const char *feeding, *reading;
    /* Optional, and first: gives the settings that differ within the family, and finds outputs. If
     * it leaves `output` alone, the usual one is taken. It may be given any model at all. */
    bool (*adapt)(const evidence *e, image_settings *s, recipe *r, error *err);
    /* The keys, with spaces between, whose values above are only the likeliest. */
    const char *unsure;

    const char *refusal; /* in place of a task: why it gets no photos */
} family;

/* Suggests settings that are written as a row's are. */
void family_suggest(image_settings *s, const char *settings);

/* Each of these is "" if the key is absent. */
const char *evidence_metadata(const evidence *e, const char *key);
const char *evidence_config(const evidence *e, const char *key);
/* Whether the metadata is Ultralytics', and gives this task. */
bool evidence_is_ultralytics(const evidence *e, const char *task);
/* The place of the output of numbers so named, with or without TensorFlow's ":0"; or NO_TENSOR. */
size_t evidence_find_output(const evidence *e, const char *name);
/* The same output itself, or NULL. */
const tensor_spec *evidence_output(const evidence *e, const char *name);
/* The one that inferd.json names, or else the first. NULL unless it holds floats. */
const tensor_spec *evidence_main_output(const evidence *e);
/* Whether that is `each` rows for every cell of a detector's grids over the canvas. */
bool evidence_fills_grid(const evidence *e, int64_t rows, int64_t each);

/* Whether nothing says how its input is normalised, and the graph cannot be doing that itself. */
bool evidence_needs_normalization(const evidence *e);

/* What a match by shapes alone counts for: more, once inferd.json has said that this is the task.
 */
match evidence_of_shapes(const evidence *e, image_task task);
/* Whether its name holds any of these words, which have spaces between. */
bool output_is_named(const tensor_spec *output, const char *words);

/* For `adapt`: each gives the recipe an output, if there is such a one. */
bool family_take_main_output(const evidence *e, recipe *r, error *err);
bool family_take_part(const evidence *e, recipe *r, detector_part part, size_t level,
                      const char *name, error *err);
bool family_take_prototypes(const evidence *e, recipe *r);
