/* A deflate writer that knows only Huffman codes and runs of zeros.
 *
 * What a PNG filter leaves of a photo is noise, in which a search for repeats finds only chance
 * ones that save nothing. Without the search, the file is smaller than at the fast levels of
 * libdeflate or ISA-L, in a seventh of the time of the one and a third of that of the other. */
#pragma once

#include "base/util.h"

static inline size_t huffman_bound(size_t size) {
    return 2 * size + 512;
}

/* Writes blocks that are not final, refer to nothing before them and end on a whole byte, so that
 * pieces can be joined. `size` is 1 to 2^31. Returns how much of huffman_bound() it used. */
size_t huffman_deflate(const uint8_t *data, size_t size, uint8_t *out);
