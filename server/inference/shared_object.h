/* A range of a client's POSIX shared memory object, which the client may shrink, unlink or rewrite
 * at any moment. It keeps a descriptor, so it never follows the name to another object. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

typedef struct shared_object {
    int fd;
    dev_t device;
    ino_t inode;
    uint64_t offset, size;
    char *mapped; /* at `offset`, or NULL */
} shared_object;

/* For the loop. Close it whether opening succeeds or not. */
bool shared_object_open(shared_object *o, const char *key, uint64_t offset, uint64_t size,
                        error *err);
/* Copies are then a few times quicker, and take no lock that the client can hold. It needs
 * guarded_copy_prepare(). */
bool shared_object_map(shared_object *o);
void shared_object_close(shared_object *o);

static inline bool shared_objects_are_one(const shared_object *a, const shared_object *b) {
    return a->device == b->device && a->inode == b->inode;
}

/* For the pool, or if it is mapped for any thread. `at` counts from the range's start, and the
 * bytes must lie within the range. */
bool shared_object_read(const shared_object *o, uint64_t at, void *to, size_t size, error *err);
bool shared_object_write(const shared_object *o, uint64_t at, bytes data, error *err);
