/* Writes copies of a model that compute in lower precision, with the same inputs and outputs.
 *
 * Open the model; write its probe, and pass on what that gives for each sample; then write as many
 * copies as it takes to find a method for each layer. The original is only read.
 *
 * It holds the whole model in memory, and blocks on the disk. One thread at a time. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "graph/rewrite/method.h"

enum { MOST_LAYER_METHODS = 3 };

/* A convolution, a matrix product or a table. The operators between layers follow their choice. */
typedef struct model_layer {
    const char *name; /* from the file, so it may hold any bytes */
    const char *op_type;
    layer_method methods[MOST_LAYER_METHODS]; /* the quickest first, and METHOD_FLOAT last */
    size_t method_count;
} model_layer;

typedef struct rewriter rewriter;

/* Such as "per-token". */
const char *layer_method_name(layer_method method);

/* A model that is damaged, has been rewritten already or has no layer to rewrite is
 * ERR_UNSUPPORTED, with the reason. */
rewriter *rewriter_open(const char *path, precision to, error *err);
/* Accepts NULL. */
void rewriter_close(rewriter *r);

/* At least one, in the order in which they run. They last until `r` is closed. */
const model_layer *rewriter_layers(const rewriter *r, size_t *count);
/* What else differs in every copy, such as a raised opset: a sentence on each line, or "". */
const char *rewriter_notes(const rewriter *r);

/* The probe takes the model's inputs. Its one output is FP32 of shape [1, N], which sums up the
 * whole run: so it must not be batched, and is best given one sample at a time. */
#define PROBE_OUTPUT "inferd.statistics"
bool rewriter_write_probe(rewriter *r, const char *path, error *err);
/* Takes the probe's output for one run. METHOD_STATIC needs at least one; the others are more
 * exact for it. */
bool rewriter_observe(rewriter *r, const float *statistics, size_t count, error *err);

/* An estimate, from what has been observed, of the noise that `method` adds to the layer's output,
 * as a share of that output's power. It tells which layers to suspect first. */
double rewriter_noise(const rewriter *r, size_t layer, layer_method method);

/* `methods` has one of its own for each layer. The copy holds all its weights, even if the original
 * keeps them in other files; only past protobuf's 2 GiB do they go to `path` + "_data". The same
 * goes for the probe. */
bool rewriter_write(rewriter *r, const layer_method *methods, const char *path, error *err);
