#include "ipc/shared_arena.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Address space, not memory: a page costs nothing until it is written. */
#define USUAL_SIZE (64 * GIB)
#define TRIM_STEP MIB
#define WORTH_RETURNING (256 * KIB)

struct shared_arena {
    int fd;
    char *base;
    size_t size;

    pthread_mutex_t lock;
    span *holes; /* free space below `top`, in address order, never touching */
    size_t hole_count, hole_capacity;
    size_t top;         /* everything from here on is free */
    size_t recent_peak; /* the highest `top` since the last trim */
    size_t touched;     /* pages below this may be resident */
    size_t used, most_kept, set_aside;
};

static size_t round_up(size_t size, size_t step) {
    return (size + step - 1) / step * step;
}

static size_t block_size(size_t size) {
    return round_up(MAX(size, 1), ARENA_ALIGNMENT);
}

/* Under `ulimit -v`, leave most of the address space to everything else. */
static size_t size_within_limits(void) {
    struct rlimit memory, file;
    getrlimit(RLIMIT_AS, &memory);
    getrlimit(RLIMIT_FSIZE, &file);
    return MIN(USUAL_SIZE, MIN(memory.rlim_cur / 8, file.rlim_cur)) / TRIM_STEP * TRIM_STEP;
}

shared_arena *shared_arena_create(shared_arena_role role, error *err) {
    int fd = memfd_create("inferd-arena", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* Sealed, or a runner could shrink the file and have the front die of SIGBUS. */
    if (fd >= 0 && ftruncate(fd, (off_t)size_within_limits()) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        return shared_arena_attach(fd, role, err);
    error_format(err, error_kind_or(ERR_INTERNAL), "cannot create shared memory: %m");
    if (fd >= 0) close(fd);
    return NULL;
}

shared_arena *shared_arena_attach(int fd, shared_arena_role role, error *err) {
    struct stat file;
    int access = role == ARENA_WRITER ? PROT_READ | PROT_WRITE : PROT_READ;
    void *base = fstat(fd, &file) == 0
                     ? mmap(NULL, (size_t)file.st_size, access, MAP_SHARED | MAP_NORESERVE, fd, 0)
                     : MAP_FAILED;
    if (base == MAP_FAILED) {
        error_format(err, error_kind_or(ERR_INTERNAL), "cannot map shared memory: %m");
        close(fd);
        return NULL;
    }
    /* A core dump would read, and so allocate, every page. */
    madvise(base, (size_t)file.st_size, MADV_DONTDUMP);

    shared_arena *a = xmalloc(sizeof *a);
    *a =
        (shared_arena){.fd = fd, .base = base, .size = (size_t)file.st_size, .most_kept = SIZE_MAX};
    pthread_mutex_init(&a->lock, NULL);
    return a;
}

void shared_arena_destroy(shared_arena *a) {
    if (!a) return;
    munmap(a->base, a->size);
    close(a->fd);
    pthread_mutex_destroy(&a->lock);
    free(a->holes);
    free(a);
}

int shared_arena_fd(const shared_arena *a) {
    return a->fd;
}

static void remove_hole(shared_arena *a, size_t index) {
    a->hole_count--;
    memmove(&a->holes[index], &a->holes[index + 1], (a->hole_count - index) * sizeof *a->holes);
}

static void insert_hole(shared_arena *a, size_t index, span hole) {
    if (a->hole_count == a->hole_capacity) {
        a->hole_capacity = MAX(a->hole_capacity * 2, 16);
        a->holes = xrealloc(a->holes, a->hole_capacity, sizeof *a->holes);
    }
    memmove(&a->holes[index + 1], &a->holes[index], (a->hole_count - index) * sizeof *a->holes);
    a->holes[index] = hole;
    a->hole_count++;
}

/* First fit keeps the blocks low, where the pages are already resident. */
static char *take(shared_arena *a, size_t size) {
    for (size_t i = 0; i < a->hole_count; i++) {
        span hole = a->holes[i];
        if (hole.size < size) continue;
        a->holes[i] = (span){hole.offset + size, hole.size - size};
        if (hole.size == size) remove_hole(a, i);
        return a->base + hole.offset;
    }
    if (size > a->size - a->top) return NULL;
    a->top += size;
    a->recent_peak = MAX(a->recent_peak, a->top);
    a->touched = MAX(a->touched, a->top);
    return a->base + a->top - size;
}

void *shared_arena_alloc(shared_arena *a, size_t size, error *err) {
    pthread_mutex_lock(&a->lock);
    char *block = size <= a->size ? take(a, block_size(size)) : NULL;
    if (block) a->used += block_size(size);
    pthread_mutex_unlock(&a->lock);

    if (!block)
        error_format(err, ERR_UNAVAILABLE, "cannot allocate %zu bytes of shared memory", size);
    return block;
}

static size_t end_of(span s) {
    return s.offset + s.size;
}

static bool give_back(shared_arena *a, span block) {
    size_t i = 0;
    while (i < a->hole_count && end_of(a->holes[i]) <= block.offset)
        i++;
    if (end_of(block) > (i < a->hole_count ? a->holes[i].offset : a->top)) return false;
    a->used -= block.size;

    if (i < a->hole_count && a->holes[i].offset == end_of(block)) {
        block.size += a->holes[i].size;
        remove_hole(a, i);
    }
    if (i > 0 && end_of(a->holes[i - 1]) == block.offset) {
        i--;
        block = (span){a->holes[i].offset, a->holes[i].size + block.size};
        remove_hole(a, i);
    }
    if (end_of(block) == a->top)
        a->top = block.offset;
    else
        insert_hole(a, i, block);
    return true;
}

static void return_if_spare(const shared_arena *a, span block) {
    size_t page = (size_t)getpagesize(), start = round_up(block.offset, page);
    if (block.size >= WORTH_RETURNING && block.offset >= a->set_aside &&
        a->touched - MIN(a->touched, a->used + a->set_aside) > a->most_kept)
        madvise(a->base + start, end_of(block) / page * page - start, MADV_REMOVE);
}

bool shared_arena_free(shared_arena *a, span block) {
    if (!shared_arena_view(a, block)) return false;
    pthread_mutex_lock(&a->lock);
    bool freed = give_back(a, (span){block.offset, block_size(block.size)});
    if (freed) return_if_spare(a, block);
    pthread_mutex_unlock(&a->lock);
    return freed;
}

size_t shared_arena_used(shared_arena *a) {
    pthread_mutex_lock(&a->lock);
    size_t used = a->used;
    pthread_mutex_unlock(&a->lock);
    return used;
}

void shared_arena_trim(shared_arena *a) {
    pthread_mutex_lock(&a->lock);
    size_t keep = round_up(MAX(a->recent_peak, 1), TRIM_STEP);
    if (a->touched > keep) {
        madvise(a->base + keep, round_up(a->touched, TRIM_STEP) - keep, MADV_REMOVE);
        a->touched = keep;
    }
    a->recent_peak = a->top;
    pthread_mutex_unlock(&a->lock);
}

void shared_arena_keep_at_most(shared_arena *a, size_t size) {
    a->most_kept = size;
}

bool shared_arena_set_aside(shared_arena *a, size_t size, error *err) {
    /* A block that is never freed fences them off, and holds `top` above them. */
    if (size == 0) return true;
    if (!shared_arena_alloc(a, size, err) || !shared_arena_alloc(a, 0, err)) return false;
    a->set_aside = size;
    shared_arena_free(a, (span){0, size});
    a->used = 0;
    return true;
}

span shared_arena_span(const shared_arena *a, const void *data, size_t size) {
    return (span){(uint64_t)((const char *)data - a->base), size};
}

const void *shared_arena_view(const shared_arena *a, span s) {
    /* Subtract, because offset + size can wrap. */
    if (s.offset > a->size || s.size > a->size - s.offset) return NULL;
    return a->base + s.offset;
}
