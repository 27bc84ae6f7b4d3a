#include "graph/region.h"

#include <stdlib.h>
#include <string.h>

/* Each allocation is one, so that a sanitizer still sees its end. */
typedef struct region_block {
    struct region_block *earlier;
    max_align_t data[];
} region_block;

static void *adopt(region *r, region_block *b) {
    b->earlier = r->last;
    r->last = b;
    return b->data;
}

void *region_try(region *r, size_t size) {
    region_block *b = calloc(1, sizeof *b + size);
    return b ? adopt(r, b) : NULL;
}

void *region_alloc(region *r, size_t count, size_t size) {
    return adopt(r, xcalloc(1, sizeof(region_block) + count * size));
}

void *region_copy(region *r, const void *data, size_t size) {
    void *copy = region_alloc(r, size, 1);
    return size > 0 ? memcpy(copy, data, size) : copy;
}

void region_free(region *r) {
    while (r->last) {
        region_block *b = r->last;
        r->last = b->earlier;
        free(b);
    }
}
