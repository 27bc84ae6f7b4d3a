/* A tensor names its file in a protobuf entry of a fixed form:
 *
 *     6a SIZE    0a 08 "location"    12 SIZE NAME
 *
 * Searching for that finds the tensors of subgraphs and functions too, with no need of the schema.
 * The first byte tells it from a model's metadata, whose entries are otherwise alike. */
#include "server/repository/weights.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEY "\x0a\x08location\x12"

enum { EXTERNAL_DATA_TAG = 0x6a, MORE = 0x80 };

/* Two bytes of a varint are enough for any path. */
static bool take_size(bytes *rest, size_t *size) {
    const uint8_t *at = (const uint8_t *)rest->data;
    size_t width = rest->size > 0 && at[0] < MORE ? 1 : 2;
    if (rest->size < width || at[width - 1] >= MORE) return false;
    *size = width == 1 ? at[0] : (size_t)(at[0] - MORE) + (size_t)at[1] * MORE;
    *rest = bytes_after(*rest, width);
    return *size <= rest->size;
}

void weights_find(bytes model, pair_list *out) {
    const char *key;
    for (bytes rest = model; (key = memmem(rest.data, rest.size, KEY, strlen(KEY)));) {
        size_t offset = (size_t)(key - model.data), size;
        rest = bytes_after(model, offset + strlen(KEY));
        if (!take_size(&rest, &size)) continue;
        size_t entry_size = (size_t)(rest.data - key) + size, lead = entry_size < MORE ? 2 : 3;
        if (offset < lead || model.data[offset - lead] != EXTERNAL_DATA_TAG) continue;

        bytes name = {rest.data, size};
        if (bytes_start_with(name, bytes_of("./"))) name = bytes_after(name, 2);
        if (!memchr(name.data, '\0', name.size)) pairs_set(out, name, bytes_of(""));
    }
}

bool weights_find_in_file(const char *path, pair_list *out, error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return error_set(err, error_kind_or(ERR_INVALID), "cannot read %s: %m", path);
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    void *data = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    bool ok = data != MAP_FAILED ||
              error_set(err, error_kind_or(ERR_INVALID), "cannot read %s: %m", path);
    if (ok && data) {
        weights_find((bytes){data, size}, out);
        munmap(data, size);
    }
    close(fd);
    return ok;
}
