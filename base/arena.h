/* Shared memory for tensors: a large sparse memfd that one process writes and others only read.
 * The allocator's state is private to the writer, so a dead process can neither hold a lock nor
 * corrupt a list. Any of the writer's threads may allocate and free. */
#pragma once

#include "base/error.h"

typedef struct arena arena;

/* A place in an arena, in terms that mean the same in every process. */
typedef struct span {
    uint64_t offset, size;
} span;

typedef enum arena_role { ARENA_READER, ARENA_WRITER } arena_role;

enum { ARENA_ALIGNMENT = 64 };

arena *arena_create(arena_role role, error *err);
/* Maps an arena that another process created, and takes over `fd`. */
arena *arena_attach(int fd, arena_role role, error *err);
void arena_destroy(arena *a);
int arena_fd(const arena *a);

/* Even zero bytes get an address of their own. */
void *arena_alloc(arena *a, size_t size, error *err);
/* Takes the span of a whole allocation. False if it is not allocated. */
bool arena_free(arena *a, span block);
size_t arena_used(arena *a);

/* Gives the system back the pages that nothing has needed since the last call. Call it now and
 * then, not after each request: touching fresh pages costs many times more than reusing them. */
void arena_trim(arena *a);

/* For page-locking the first `size` bytes, a multiple of the page size, of an empty arena: they are
 * never trimmed, and no block lies partly in them. */
bool arena_set_aside(arena *a, size_t size, error *err);

span arena_span(const arena *a, const void *data, size_t size);
/* NULL if the span, which another process chose, is not inside the arena. */
const void *arena_view(const arena *a, span s);
