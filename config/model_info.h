/* What is known of one loading of a model. Only its loading writes here: once the model is ready
 * nothing changes, and any thread may read it. */
#pragma once

#include "base/operator_summary.h"
#include "config/recipe.h"
#include "config/text_recipe.h"

typedef struct model_info {
    const options *options;
    const char *name, *version;
    const char *origin; /* its file in the repository, or a pipeline's folder */
    const char *file;   /* what runners load: that, or a private copy */
    size_t size;        /* of the file, with its weights */
    model_settings settings;
    char *coupling; /* how its operators let rows affect each other, or NULL; it quotes the file */
    operator_summary operators;

    signature signature; /* the graph's */
    signature wire;      /* the same tensors, as config.pbtxt shows them to clients */
    recipe recipe;
    text_recipe text;
    table_layout table;

    /* What the trial runs found. */
    bool rows_coupled;
    bool pads_text;        /* with no settings; cleared unless they show that to be harmless */
    int64_t sample_length; /* a length of dynamic axes that it accepted, or 0 */
} model_info;

/* Takes over the signature that a runner reported, and works out the rest from it. */
bool model_info_learn(model_info *m, const signature *s, error *err);
/* Whether a runner that loads it again has reported the same. That may change `s`. */
bool model_info_recognizes(const model_info *m, signature *s);
/* The same for a pipeline, from its settings alone. */
bool model_info_declare(model_info *m, error *err);
void model_info_free(model_info *m);

static inline bool model_keeps_sequences(const model_info *m) {
    return m->settings.triton.sequences.is_on;
}

/* Whether clients should see the first axis as Triton's batch dimension. */
bool model_has_batch_axis(const model_info *m);
/* Whether an output is to be ranked row by row: it has a batch dimension, or has several rows all
 * the same, with no config to deny it. */
bool model_gave_rows(const model_info *m, const tensor *output, int64_t rows_sent);
/* An OCR pipeline does not. */
bool model_takes_tensors(const model_info *m, error *err);
/* Checks a tensor against one of the inputs in `wire`, and against max_batch_size. */
bool model_accepts(const model_info *m, const tensor_spec *spec, const tensor *t, error *err);
