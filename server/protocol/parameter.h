/* One of the protocol's parameters, whether JSON or protobuf carried it. It borrows its texts. For
 * any thread. */
#pragma once

#include "base/buffer.h"

typedef enum parameter_kind {
    PARAMETER_OTHER,
    PARAMETER_BOOL,
    PARAMETER_INTEGER,
    PARAMETER_TEXT,
} parameter_kind;

typedef struct parameter {
    bytes name;
    parameter_kind kind;
    bool is_true;
    bool is_negative; /* an integer is any of int64 or uint64 */
    uint64_t magnitude;
    bytes text; /* for PARAMETER_OTHER, what a message is to call the value */
} parameter;

static inline bool parameter_is(const parameter *p, const char *name) {
    return bytes_are(p->name, name);
}

void parameter_set_signed(parameter *p, int64_t value);

/* Each fails, naming the parameter, if it holds anything else. */
bool parameter_get_bool(const parameter *p, bool *out, error *err);
bool parameter_get_count(const parameter *p, uint64_t *out, error *err);
bool parameter_get_text(const parameter *p, bytes *out, error *err);
/* Fails with "'NAME' must be `wanted`, not ...". */
bool parameter_refuse(const parameter *p, const char *wanted, error *err);
