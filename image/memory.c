#include "image/memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define WORTH_HUGE_PAGES (4 * MIB)

/* Faulting a photo in, one small page at a time, adds about a third to the time to decode it. */
static void ask_for_huge_pages(char *block, size_t size) {
    /* Advice for part of a mapping would split it, and realloc() could then only copy it. */
    size_t into_page = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
    madvise(block - into_page, size + into_page, MADV_HUGEPAGE);
}

void *memory_resize(void *old, size_t size, error *err) {
    void *block = realloc(old, size);
    if (!block)
        memory_ran_out(err);
    else if (size >= WORTH_HUGE_PAGES)
        ask_for_huge_pages(block, size);
    return block;
}

bool memory_reserve(buffer *b, size_t more, error *err) {
    if (b->data && b->capacity - b->size >= more) return true;
    size_t capacity = MAX(b->size + more, b->capacity + b->capacity / 2);
    char *grown = memory_resize(b->data, capacity, err);
    if (!grown) return false;
    *b = (buffer){grown, b->size, capacity};
    return true;
}
