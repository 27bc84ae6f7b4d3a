/* Prints a line of JSON for each item of a list, in the list's order, whichever ends first. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"

enum { MOST_WAITING_LINES = 512 };

typedef struct json_lines {
    FILE *out;
    error error; /* of kind ERR_NONE until a write fails */

    /* Private. */
    size_t printed;
    buffer waiting[MOST_WAITING_LINES];
} json_lines;

/* `output` is the value of -o, or NULL. */
bool json_lines_open(json_lines *l, const char *output, error *err);
/* First prints what waits behind items that never ended. Fails if any write has. */
bool json_lines_close(json_lines *l, error *err);

/* Whether that item may be begun, or is too far ahead of one that is slow. */
bool json_lines_have_room(const json_lines *l, size_t index);
/* `object` is a JSON object with at least one member. "name" is put before those. */
void json_lines_put(json_lines *l, size_t index, const char *name, bytes object);
void json_lines_put_error(json_lines *l, size_t index, const char *name, const char *why);
