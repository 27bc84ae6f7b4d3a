#include "server/http/idle_memory.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void *idle_memory_find(const char *request) {
    return (uintptr_t)request % (size_t)getpagesize() == 0 ? (void *)request : NULL;
}

static bool is_zero(const char *data, size_t size) {
    return *data == 0 && memcmp(data, data + 1, size - 1) == 0;
}

void idle_memory_release(void *block, size_t size) {
    /* The library unmaps the block a moment before it reports the close, and msync() then fails. */
    if (!block || msync(block, size, MS_ASYNC) != 0) return;
    size_t page = (size_t)getpagesize(), kept = size;
    while (kept >= page && is_zero((char *)block + kept - page, page))
        kept -= page;
    madvise((char *)block + kept, size - kept, MADV_DONTNEED);
}
