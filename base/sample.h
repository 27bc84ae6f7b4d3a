/* Made-up inputs, for warming a model up, for proving a faster way to run it, and for showing a
 * request that works. Integers are not zero unless that is asked for, or they are token types: a
 * model might divide by them. */
#pragma once

#include "base/signature.h"

#define EVERY_INPUT SIZE_MAX
#define NO_INPUT (SIZE_MAX - 1)

typedef struct sample {
    int64_t rows;    /* for a dynamic first axis */
    int64_t length;  /* for the other dynamic axes */
    int64_t extra;   /* added to that on a padded axis */
    unsigned kind;   /* 0: constants; 1 and up: values of a different spread for each */
    size_t varied;   /* the integer input that may hold more than ones, or EVERY_INPUT */
    bool with_zeros; /* for an even `kind`, the other integer inputs end each row with zeros */
} sample;

/* Whether an input has a dynamic axis after its first. */
bool sample_has_lengths(const signature *s);
/* The `n`th length worth trying, or 0 when there are no more. */
int64_t sample_length(const signature *s, size_t n);

shape sample_shape(const tensor_spec *spec, sample how);
/* What kind 0 fills a tensor with, as JSON. */
const char *sample_constant(const tensor_spec *spec);

/* Sets the size of a tensor that has its type and shape, unless it is too large to make up. */
bool sample_measure(tensor *t);
/* Fills `data` for the tensor, which is the model's input number `index`. */
void sample_write(const signature *s, size_t index, sample how, const tensor *t, void *data);
