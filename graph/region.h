/* Memory that is freed all at once, so that rewritten graphs can share their parts. Zeroed, a
 * region is empty. One thread at a time. */
#pragma once

#include "base/util.h"

typedef struct region {
    struct region_block *last;
} region;

/* Each gives zeroed memory. Only region_try() survives a shortage, by yielding NULL. */
void *region_try(region *r, size_t size);
__attribute__((returns_nonnull)) void *region_alloc(region *r, size_t count, size_t size);
__attribute__((returns_nonnull)) void *region_copy(region *r, const void *data, size_t size);
void region_free(region *r);

#define REGION_NEW(r, type, count) ((type *)region_alloc(r, count, sizeof(type)))
