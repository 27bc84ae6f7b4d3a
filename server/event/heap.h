/* The front's heap. The C library gives freed memory back at once, and faulting it in again was a
 * quarter of the work on large requests. So it is kept, and given back once in a while. */
#pragma once

#include <malloc.h>

#include "base/util.h"

static inline void heap_keep_freed_memory(void) {
    mallopt(M_ARENA_MAX, 1); /* malloc_trim() would leave the top of each other thread's arena */
    mallopt(M_MMAP_THRESHOLD, 16 * MIB);
    mallopt(M_TRIM_THRESHOLD, 64 * MIB);
}

static inline void heap_trim(void) {
    malloc_trim(0);
}
