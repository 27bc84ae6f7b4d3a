/* What a model takes and gives. */
#pragma once

#include "base/pairs.h"
#include "base/tensor.h"

typedef enum presence {
    REQUIRED,
    OPTIONAL,  /* ONNX's optional type */
    DEFAULTED, /* an initializer that a request may override */
    PRESENCE_COUNT,
} presence;

typedef struct tensor_spec {
    char *name;
    datatype type;
    presence presence;
    bool any_rank; /* the model does not say; `shape` is then [-1] */
    bool as_json;  /* a sequence or map, served as BYTES with one JSON text per element */
    shape shape;
    char *dim_names[MAX_RANK]; /* "" where there is none */
    bool reshaped;             /* between clients, who see `shape`, and the graph */
    shape inner;
    size_t pad_axis;    /* in a batch, an input is padded and an output trimmed along it; or 0 */
    uint64_t pad_value; /* one element, as it lies in memory */
} tensor_spec;

typedef struct spec_list {
    tensor_spec *items;
    size_t count;
} spec_list;

typedef struct signature {
    spec_list inputs, outputs;
    pair_list metadata;
} signature;

/* Accepts a zeroed or half-filled signature. */
void signature_free(signature *s);
/* Both leave the metadata aside. */
void signature_copy(const signature *from, signature *out);
bool signature_equal(const signature *a, const signature *b);

/* Whether every required input and every output has a dynamic first axis. That makes batching
 * possible; it does not make it right. */
bool signature_has_rows(const signature *s);

/* Finds the required input, if there is exactly one. */
bool signature_sole_input(const signature *s, size_t *index);

void spec_free(tensor_spec *spec);
bool spec_find(const spec_list *specs, bytes name, size_t *index);
/* The same, with an error that lists the names. `noun` is "input" or "output". */
bool spec_require(const spec_list *specs, const char *noun, bytes name, size_t *index, error *err);
bool shape_fits(const shape *given, const shape *wanted);
/* Checks an input's type and shape against what the model takes. */
bool spec_accepts(const tensor_spec *spec, const tensor *t, error *err);
