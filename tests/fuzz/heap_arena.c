/* An arena whose blocks come from the heap, where the sanitizer sees an overrun or a leak. */
#include <stdlib.h>

#include "fuzz.h"
#include "ipc/shared_arena.h"

/* No input is over a few KiB, so a larger block was sized by the client's word alone. */
#define LARGEST_BLOCK MIB

REPLACES(shared_arena_alloc, heap_alloc);
REPLACES(shared_arena_span, heap_span);
REPLACES(shared_arena_free, heap_free);

void *heap_alloc(shared_arena *a, size_t size, error *err) {
    (void)a, (void)err;
    REQUIRE(size <= LARGEST_BLOCK);
    return xmalloc(size);
}

span heap_span(const shared_arena *a, const void *data, size_t size) {
    (void)a;
    return (span){(uintptr_t)data, size};
}

bool heap_free(shared_arena *a, span block) {
    (void)a;
    free((void *)(uintptr_t)block.offset); // NOLINT(performance-no-int-to-ptr)
    return true;
}
