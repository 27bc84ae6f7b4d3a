/* What a model, and each of its layers, can be turned into. */
#pragma once

typedef enum precision { PRECISION_INT8, PRECISION_FP16 } precision;

typedef enum layer_method {
    METHOD_FLOAT,     /* left as it is */
    METHOD_STATIC,    /* INT8 convolution: a scale for each channel, and ranges from the samples */
    METHOD_PER_TOKEN, /* INT8 matrix product: a scale for each column and for each token */
    METHOD_BLOCKS,    /* INT8 matrix product: a scale for each block of both; finer, and slower */
    METHOD_PER_ROW,   /* INT8 table of embeddings: smaller, and no faster */
    METHOD_FP16,
} layer_method;
