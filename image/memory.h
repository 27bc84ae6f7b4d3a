/* Memory whose size a picture decides. It may well not be there, and that must not end a server. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Like realloc(): on failure it yields NULL and leaves `old` as it was. Release with free(). */
void *memory_resize(void *old, size_t size, error *err);

/* Like buffer_reserve(), which would end the process instead of failing. */
bool memory_reserve(buffer *b, size_t more, error *err);

/* Fills `err` for an allocation that failed elsewhere, and yields false. */
static inline bool memory_ran_out(error *err) {
    return error_set(err, ERR_UNAVAILABLE,
                     "there is not enough memory for this image; try again, or send a smaller one");
}
