/* Shared memory for tensors: a large sparse memfd that one process writes and others only read.
 * The allocator's state is private to the writer, so a dead process can neither hold a lock nor
 * corrupt a list. Any of the writer's threads may allocate and free. */
#pragma once

#include "base/error.h"

typedef struct shared_arena shared_arena;

/* A place in an arena, in terms that mean the same in every process. */
typedef struct span {
    uint64_t offset, size;
} span;

typedef enum shared_arena_role { ARENA_READER, ARENA_WRITER } shared_arena_role;

enum { ARENA_ALIGNMENT = 64 };

shared_arena *shared_arena_create(shared_arena_role role, error *err);
/* Maps an arena that another process created, and takes over `fd`. */
shared_arena *shared_arena_attach(int fd, shared_arena_role role, error *err);
void shared_arena_destroy(shared_arena *a);
int shared_arena_fd(const shared_arena *a);

/* Even zero bytes get an address of their own. */
void *shared_arena_alloc(shared_arena *a, size_t size, error *err);
/* Takes the span of a whole allocation. False if it is not allocated. */
bool shared_arena_free(shared_arena *a, span block);
size_t shared_arena_used(shared_arena *a);

/* Gives the system back the pages that nothing has needed since the last call. Call it now and
 * then, not after each request: touching fresh pages costs many times more than reusing them. */
void shared_arena_trim(shared_arena *a);

/* Once more than `size` bytes are free for reuse, a large block is given back as it is freed. */
void shared_arena_keep_at_most(shared_arena *a, size_t size);

/* For page-locking the first `size` bytes, a multiple of the page size, of an empty arena: they are
 * never trimmed, and no block lies partly in them. */
bool shared_arena_set_aside(shared_arena *a, size_t size, error *err);

span shared_arena_span(const shared_arena *a, const void *data, size_t size);
/* NULL if the span, which another process chose, is not inside the arena. */
const void *shared_arena_view(const shared_arena *a, span s);
