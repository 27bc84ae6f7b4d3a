/* Looks up tags in the directories of a TIFF or BigTIFF file, which is what EXIF data is too. It
 * takes any bytes: whatever is absent, lies outside them or makes no sense reads as 0. */
#pragma once

#include "base/buffer.h"

typedef struct tiff_directory {
    bytes file;
    uint64_t at; /* 0 if there is no such directory */
} tiff_directory;

tiff_directory tiff_first_directory(bytes file);
/* A chain of these may be a ring. */
tiff_directory tiff_next_directory(tiff_directory d);

/* How many values the tag has. */
uint64_t tiff_count(tiff_directory d, uint16_t tag);
/* One of them, of any type of whole number or offset. */
uint64_t tiff_integer(tiff_directory d, uint16_t tag, uint32_t index);
/* The first, which may also be a fraction. */
double tiff_number(tiff_directory d, uint16_t tag);
