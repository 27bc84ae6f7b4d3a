/* A model's outline is its file without the weights: a protobuf message of bounded size and depth,
 * which is safe to give to protobuf-c. This is what the readers of both formats make one with.
 *
 * The file is read in small blocks. Mapped, it would raise SIGBUS if someone shortened it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "graph/schema.h"

/* Enough for shapes, axes and scales, which is what tells how a graph works. */
enum { OUTLINE_MOST_VALUE_BYTES = 256 };

typedef struct outline {
    int fd;
    uint64_t file_size;
    struct block *blocks;
    buffer packed;
    unsigned depth;
    bool only_external_data; /* and the messages that lead to it */
    bool checks_all;         /* even what can hold nothing of use */
    error *err;              /* filled by whichever call fails */
} outline;

/* Close it even if this fails. */
bool outline_open(outline *o, const char *path, error *err);
void outline_close(outline *o);
/* Says that the file is, and returns false. */
bool outline_damaged(const outline *o);

bool outline_read(outline *o, uint64_t offset, void *out, size_t size);

/* Each of these adds a field. */
bool outline_put_number(outline *o, uint32_t field, uint64_t number);
bool outline_put_float(outline *o, uint32_t field, uint64_t offset);
bool outline_put_bytes(outline *o, uint32_t field, uint64_t offset, uint64_t size);
/* What is added between these two is a message in `field`. `*start` is where its content lies. */
bool outline_begin(outline *o, uint32_t field, size_t *start);
void outline_end(outline *o, size_t start);
