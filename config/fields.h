/* Takes the fields of a parsed config.pbtxt. Each is marked as it is taken, so that those which are
 * left can be named. The first failure is kept in `err`, and later calls do no harm. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/tensor.h"

typedef struct fields {
    json_t *taken; /* keeps what has been taken alive */
    error *err;
    bool failed;
} fields;

void fields_fail(fields *f, const char *format, ...) PRINTF_LIKE(2);

/* All accept NULL for `group`, and leave `out` as it is if the field is absent. */
bool field_text(fields *f, json_t *group, const char *key, const char **out);
bool field_count(fields *f, json_t *group, const char *key, uint64_t most, uint64_t *out);
bool field_integer(fields *f, json_t *group, const char *key, int64_t *out);
/* In nanoseconds, or 0 if it is absent. It can be added to the time. */
uint64_t field_microseconds(fields *f, json_t *group, const char *key);
bool field_flag(fields *f, json_t *group, const char *key);
/* The `n`th of a repeated number, which may be negative. */
bool field_integer_at(fields *f, json_t *group, const char *key, size_t n, int64_t *out);
/* The same of any number, or of a truth as 0 or 1. */
bool field_number_at(fields *f, json_t *group, const char *key, size_t n, double *out);
/* The least of a repeated number that is above 0, or else 0. */
uint64_t field_least_count(fields *f, json_t *group, const char *key);
bool field_datatype(fields *f, json_t *group, const char *key, datatype *out);
bool field_shape(fields *f, json_t *group, const char *key, shape *out);
/* The `n`th of a repeated message, or NULL. Its own fields are still to be taken. */
json_t *field_message(fields *f, json_t *group, const char *key, size_t n);
#define EACH_MESSAGE(f, parent, key, item)                                                         \
    for (size_t item##_at = 0; ((item) = field_message(f, parent, key, item##_at)); item##_at++)
/* Takes it whole. */
void field_drop(fields *f, json_t *group, const char *key);

/* Appends the paths of the fields that nobody took, with commas between. */
void fields_list_left(json_t *group, const char *prefix, buffer *out);
