/* A zlib stream made of pieces that are compressed apart, and so on any number of threads. */
#pragma once

#include "base/buffer.h"

/* A stream is DEFLATE_START, the pieces, DEFLATE_END and the big-endian checksum of all the data.
 */
#define DEFLATE_START ((bytes){"\x78\x01", 2})
#define DEFLATE_END ((bytes){"\x03\x00", 2})
enum { DEFLATE_EMPTY_CHECKSUM = 1 };

/* The room that deflate_piece() works in. */
size_t deflate_room(size_t size);
/* Returns the piece, which lies in `room`. The room must be aligned as by malloc(). Equal data need
 * not give equal pieces: on x86-64, ISA-L picks one hash slot by the room's address. */
bytes deflate_piece(const uint8_t *data, size_t size, uint8_t *room);

uint32_t deflate_checksum(const uint8_t *data, size_t size);
/* The checksum of two pieces of data, one after the other. */
uint32_t deflate_join_checksums(uint32_t first, uint32_t second, size_t second_size);
