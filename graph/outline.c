#include "graph/outline.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The parts of an .ort file can be shared, so a small one could name the same part without end. */
#define MOST_BYTES (32 * MIB)
#define LEAST_BYTES (64 * KIB)
enum { BYTES_PER_BYTE = 8 };
/* That of the protobuf library in ONNX Runtime, so no model that would load is too deep. */
enum { MOST_DEPTH = 100 };

enum { BLOCK_SIZE = 4 * KIB, BLOCKS = 16 };
enum { MORE = 0x80, LENGTH_WIDTH = 4, MOST_HEAD_BYTES = 15 };

typedef struct block {
    uint64_t start;
    size_t size;
    char data[BLOCK_SIZE];
} block;

bool outline_open(outline *o, const char *path, error *err) {
    *o = (outline){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), .err = err};
    struct stat file;
    if (o->fd < 0 || fstat(o->fd, &file) != 0)
        return error_set(err, error_kind_or(ERR_INVALID), "cannot read %s: %m", path);
    o->file_size = (uint64_t)file.st_size;
    o->blocks = xcalloc(BLOCKS, sizeof *o->blocks);
    return true;
}

void outline_close(outline *o) {
    if (o->fd >= 0) close(o->fd);
    free(o->blocks);
    buffer_free(&o->packed);
}

bool outline_damaged(const outline *o) {
    return error_set(o->err, ERR_UNSUPPORTED, "the file is damaged, or is not an ONNX model");
}

static const block *block_at(outline *o, uint64_t offset) {
    block *b = &o->blocks[offset / BLOCK_SIZE % BLOCKS];
    if (offset - b->start < b->size) return b;
    b->start = offset - offset % BLOCK_SIZE;
    ssize_t got = pread(o->fd, b->data, BLOCK_SIZE, (off_t)b->start);
    b->size = got < 0 ? 0 : (size_t)got;
    if (offset - b->start < b->size) return b;
    if (got < 0)
        error_format(o->err, error_kind_or(ERR_INVALID), "cannot read the model's file: %m");
    else
        error_format(o->err, ERR_INVALID, "the model's file was cut short while it was read");
    return NULL;
}

bool outline_read(outline *o, uint64_t offset, void *out, size_t size) {
    if (offset > o->file_size || size > o->file_size - offset) return outline_damaged(o);
    for (uint64_t end = offset + size; offset < end;) {
        const block *b = block_at(o, offset);
        if (!b) return false;
        size_t part = MIN(end, b->start + b->size) - offset;
        out = mempcpy(out, b->data + (offset - b->start), part);
        offset += part;
    }
    return true;
}

static void put_varint(outline *o, uint64_t number) {
    for (; number >= MORE; number >>= 7)
        buffer_putc(&o->packed, (char)(number | MORE));
    buffer_putc(&o->packed, (char)number);
}

/* Starts a field, if there is room for it with `size` bytes of content. */
static bool put_tag(outline *o, uint32_t field, ProtobufCWireType wire, uint64_t size) {
    size_t limit = MIN(MOST_BYTES, LEAST_BYTES + BYTES_PER_BYTE * MIN(o->file_size, GIB));
    if (size > limit || o->packed.size + MOST_HEAD_BYTES + size > limit)
        return error_set(o->err, ERR_TOO_LARGE, "the graph takes over %zu KiB without its weights",
                         limit / KIB);
    put_varint(o, (uint64_t)field << 3 | wire);
    return true;
}

static bool copy(outline *o, uint64_t offset, size_t size) {
    if (!outline_read(o, offset, buffer_reserve(&o->packed, size), size)) return false;
    o->packed.size += size;
    return true;
}

bool outline_put_number(outline *o, uint32_t field, uint64_t number) {
    if (!put_tag(o, field, PROTOBUF_C_WIRE_TYPE_VARINT, 0)) return false;
    put_varint(o, number);
    return true;
}

bool outline_put_float(outline *o, uint32_t field, uint64_t offset) {
    return put_tag(o, field, PROTOBUF_C_WIRE_TYPE_32BIT, 0) && copy(o, offset, sizeof(float));
}

bool outline_put_bytes(outline *o, uint32_t field, uint64_t offset, uint64_t size) {
    if (size > o->file_size) return outline_damaged(o);
    if (!put_tag(o, field, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, size)) return false;
    put_varint(o, size);
    return copy(o, offset, size);
}

bool outline_begin(outline *o, uint32_t field, size_t *start) {
    if (++o->depth > MOST_DEPTH)
        return error_set(o->err, ERR_UNSUPPORTED,
                         "the file nests its parts over %d deep, which protobuf does not allow",
                         MOST_DEPTH);
    if (!put_tag(o, field, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, 0)) return false;
    buffer_append(&o->packed, (char[LENGTH_WIDTH]){0}, LENGTH_WIDTH);
    *start = o->packed.size;
    return true;
}

/* A varint may be wider than it needs to be, so the content does not have to move. */
void outline_end(outline *o, size_t start) {
    size_t size = o->packed.size - start;
    char *length = o->packed.data + start - LENGTH_WIDTH;
    for (int i = 0; i < LENGTH_WIDTH; i++, size >>= 7)
        length[i] = (char)(size % MORE | (i + 1 < LENGTH_WIDTH ? MORE : 0));
    o->depth--;
}
