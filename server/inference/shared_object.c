#include "server/inference/shared_object.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "server/inference/guarded_copy.h"

bool shared_object_open(shared_object *o, const char *key, uint64_t offset, uint64_t size,
                        error *err) {
    /* Or a FIFO, or a lease, would hold up the loop. shm_open() follows no link. */
    *o = (shared_object){
        .fd = shm_open(key, O_RDWR | O_NONBLOCK | O_NOCTTY, 0), .offset = offset, .size = size};
    struct stat about;
    if (o->fd < 0 || fstat(o->fd, &about) < 0)
        return error_set(err, error_kind_or(ERR_INVALID), "cannot open '%s': %s%s", key,
                         strerror(errno),
                         errno == ENOENT   ? "; the client must share the server's /dev/shm"
                         : errno == EACCES ? "; the server's user must be able to read and write it"
                                           : "");
    if (!S_ISREG(about.st_mode))
        return error_set(err, ERR_INVALID, "'%s' is not a shared memory object", key);
    o->device = about.st_dev;
    o->inode = about.st_ino;
    uint64_t whole = (uint64_t)about.st_size;
    /* Subtract, because offset + size can wrap. */
    return (offset <= whole && size <= whole - offset) ||
           error_set(err, ERR_INVALID,
                     "%" PRIu64 " bytes at offset %" PRIu64
                     " do not fit in '%s', which has %" PRIu64,
                     size, offset, key, whole);
}

/* A mapping begins at a page. */
static size_t lead_of(const shared_object *o) {
    return o->offset % (size_t)sysconf(_SC_PAGESIZE);
}

bool shared_object_map(shared_object *o) {
    size_t lead = lead_of(o);
    char *start = mmap(NULL, lead + o->size, PROT_READ | PROT_WRITE, MAP_SHARED, o->fd,
                       (off_t)(o->offset - lead));
    if (start != MAP_FAILED) o->mapped = start + lead;
    return o->mapped;
}

static void after_closing(uv_fs_t *closing) {
    uv_fs_req_cleanup(closing);
    free(closing);
}

void shared_object_close(shared_object *o) {
    if (o->mapped) munmap(o->mapped - lead_of(o), lead_of(o) + o->size);
    /* Off the loop, since closing an object that has been unlinked frees all its pages. */
    if (o->fd >= 0) uv_fs_close(uv_default_loop(), xmalloc(sizeof(uv_fs_t)), o->fd, after_closing);
}

static bool fail_shrunk(error *err) {
    return error_set(err, ERR_INVALID, "its object has shrunk since it was registered");
}

static bool fail_to_copy(error *err) {
    return error_set(err, ERR_INTERNAL, "%s%s", strerror(errno),
                     errno == ENOSPC ? "; make /dev/shm larger" : "");
}

/* Past the object's end, the rest of a mapped page raises no signal, and pwrite() appends. */
static bool check_reaches(const shared_object *o, uint64_t end, error *err) {
    struct stat about;
    if (fstat(o->fd, &about) < 0) return fail_to_copy(err);
    return (uint64_t)about.st_size >= o->offset + end || fail_shrunk(err);
}

static bool copy_mapped(void *to, const void *from, size_t size, error *err) {
    return guarded_copy(to, from, size) ||
           error_set(err, ERR_INVALID, "its object has shrunk, or /dev/shm is full");
}

bool shared_object_read(const shared_object *o, uint64_t at, void *to, size_t size, error *err) {
    assert(at + size <= o->size);
    if (o->mapped)
        return copy_mapped(to, o->mapped + at, size, err) && check_reaches(o, at + size, err);
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(o->fd, (char *)to + done, size - done, (off_t)(o->offset + at + done));
        if (got == 0) return fail_shrunk(err);
        if (got < 0 && errno != EINTR) return fail_to_copy(err);
        done += (size_t)MAX(got, 0);
    }
    return true;
}

bool shared_object_write(const shared_object *o, uint64_t at, bytes data, error *err) {
    assert(at + data.size <= o->size);
    if (!check_reaches(o, at + data.size, err)) return false;
    if (o->mapped) return copy_mapped(o->mapped + at, data.data, data.size, err);
    /* If it shrinks after that look, this only grows it again, within what was registered. */
    for (size_t done = 0; done < data.size;) {
        ssize_t put =
            pwrite(o->fd, data.data + done, data.size - done, (off_t)(o->offset + at + done));
        if (put < 0 && errno != EINTR) return fail_to_copy(err);
        done += (size_t)MAX(put, 0);
    }
    return true;
}
