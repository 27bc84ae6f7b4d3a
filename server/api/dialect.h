/* The shapes in which other servers' clients expect an error. For any thread. */
#pragma once

#include "server/http/reply.h"

typedef enum dialect {
    DIALECT_OWN, /* which is also Triton's, KServe's and TensorFlow Serving's */
    DIALECT_OPENAI,
    DIALECT_COHERE,
    DIALECT_TEI,
    DIALECT_MLFLOW,
} dialect;

/* Distinctions that some dialects make within a kind of error. */
typedef enum refusal_cause {
    CAUSE_USUAL,
    CAUSE_EMPTY,    /* a text or a list is */
    CAUSE_TOO_LONG, /* the body was within its limit, and what it holds is not */
    CAUSE_OVERLOAD, /* nothing is wrong with the model or the request */
} refusal_cause;

/* `field` is the member of the request that is at fault, or NULL. */
reply dialect_refusal(dialect d, const error *err, refusal_cause cause, const char *field);
