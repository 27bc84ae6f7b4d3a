#include "server/protocol/parameter.h"

#include <inttypes.h>
#include <stdio.h>

void parameter_set_signed(parameter *p, int64_t value) {
    p->kind = PARAMETER_INTEGER;
    p->is_negative = value < 0;
    p->magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
}

bool parameter_refuse(const parameter *p, const char *wanted, error *err) {
    char value[128];
    if (p->kind == PARAMETER_BOOL)
        snprintf(value, sizeof value, p->is_true ? "true" : "false");
    else if (p->kind == PARAMETER_INTEGER)
        snprintf(value, sizeof value, "%s%" PRIu64, p->is_negative ? "-" : "", p->magnitude);
    else
        snprintf(value, sizeof value, p->kind == PARAMETER_TEXT ? "\"%.*s\"" : "%.*s",
                 BYTES_ARG(p->text));
    return error_set(err, ERR_INVALID, "'%.*s' must be %s, not %s", BYTES_ARG(p->name), wanted,
                     value);
}

bool parameter_get_bool(const parameter *p, bool *out, error *err) {
    *out = p->is_true;
    return p->kind == PARAMETER_BOOL || parameter_refuse(p, "true or false", err);
}

bool parameter_get_count(const parameter *p, uint64_t *out, error *err) {
    *out = p->magnitude;
    if (p->kind != PARAMETER_INTEGER) return parameter_refuse(p, "a whole number of 64 bits", err);
    return !p->is_negative ||
           error_set(err, ERR_INVALID, "'%.*s' cannot be negative", BYTES_ARG(p->name));
}

bool parameter_get_text(const parameter *p, bytes *out, error *err) {
    *out = p->text;
    return p->kind == PARAMETER_TEXT || parameter_refuse(p, "a string", err);
}
