/* Photos are best served by Huffman codes alone; drawings, text and grey pictures by a search for
 * repeats. A sample of each piece decides. The search is ISA-L's, because libdeflate cannot write a
 * piece that another may follow. */
#include "image/deflate.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>

#include "image/huffman.h"

enum { SAMPLE_SIZE = 16 << 10, ADLER_MODULUS = 65521 };

typedef struct workspace {
    struct isal_zstream stream;
    _Alignas(max_align_t) uint8_t tables[ISAL_DEF_LVL2_DEFAULT];
    uint8_t piece[];
} workspace;

size_t deflate_room(size_t size) {
    return sizeof(workspace) + huffman_bound(size);
}

/* SIZE_MAX if it fails. */
static size_t search_and_deflate(const uint8_t *data, size_t size, workspace *w) {
    struct isal_zstream *s = &w->stream;
    isal_deflate_stateless_init(s);
    s->level = 2;
    s->level_buf = w->tables;
    s->level_buf_size = sizeof w->tables;
    s->flush = FULL_FLUSH;
    s->next_in = (uint8_t *)data;
    s->avail_in = (uint32_t)size;
    s->next_out = w->piece;
    s->avail_out = (uint32_t)huffman_bound(size);
    return isal_deflate_stateless(s) == COMP_OK ? s->total_out : SIZE_MAX;
}

static bool has_repeats(const uint8_t *data, size_t size, workspace *w) {
    size_t taken = MIN(size, SAMPLE_SIZE);
    const uint8_t *sample = data + (size - taken) / 2;
    size_t searched = search_and_deflate(sample, taken, w);
    size_t plain = huffman_deflate(sample, taken, w->piece);
    /* A narrow win says little about the rest, and is not worth thrice the time. */
    return searched < plain - plain / 16;
}

bytes deflate_piece(const uint8_t *data, size_t size, uint8_t *room) {
    workspace *w = (workspace *)room;
    size_t written = has_repeats(data, size, w) ? search_and_deflate(data, size, w) : SIZE_MAX;
    if (written == SIZE_MAX) written = huffman_deflate(data, size, w->piece);
    return (bytes){(const char *)w->piece, written};
}

uint32_t deflate_checksum(const uint8_t *data, size_t size) {
    return libdeflate_adler32(DEFLATE_EMPTY_CHECKSUM, data, size);
}

/* The low half is 1 plus the sum of the bytes, and the high half the sum of all its values. */
uint32_t deflate_join_checksums(uint32_t first, uint32_t second, size_t second_size) {
    uint64_t carried = (first & 0xffff) + ADLER_MODULUS - 1;
    uint64_t low = carried + (second & 0xffff);
    uint64_t high = (first >> 16) + (second >> 16) + carried * (second_size % ADLER_MODULUS);
    return (uint32_t)(high % ADLER_MODULUS << 16 | low % ADLER_MODULUS);
}
