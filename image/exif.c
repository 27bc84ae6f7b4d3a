/* EXIF data is a TIFF file: a byte order, the offset of a directory, and there a count of entries.
 * An entry is a tag (2 bytes), a type (2), a count (4) and, if it fits, the value (4). */
#include "image/exif.h"

enum { ENTRY_SIZE = 12, TAG_ORIENTATION = 0x112 };
enum { TIFF_BYTE = 1, TIFF_SHORT = 3, TIFF_LONG = 4, TIFF_SIGNED_LONG = 9 };

static const orientation orientations[] = {
    [2] = {.mirror_x = true},
    [3] = {.mirror_x = true, .mirror_y = true},
    [4] = {.mirror_y = true},
    [5] = {.transpose = true},
    [6] = {.transpose = true, .mirror_x = true},
    [7] = {.transpose = true, .mirror_x = true, .mirror_y = true},
    [8] = {.transpose = true, .mirror_y = true},
};

/* Whatever lies outside the data reads as 0, so no offset needs a check of its own. */
static uint32_t read_number(bytes tiff, uint64_t at, size_t size) {
    if (at + size > tiff.size) return 0;
    bool big_endian = tiff.data[0] == 'M';
    uint32_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (uint8_t)tiff.data[at + (big_endian ? i : size - 1 - i)];
    return number;
}

/* An orientation should be a SHORT, but not every writer knows that. */
static uint32_t read_value(bytes tiff, uint64_t entry) {
    switch (read_number(tiff, entry + 2, 2)) {
        case TIFF_BYTE: return read_number(tiff, entry + 8, 1);
        case TIFF_SHORT: return read_number(tiff, entry + 8, 2);
        case TIFF_LONG:
        case TIFF_SIGNED_LONG: return read_number(tiff, entry + 8, 4);
        default: return 0;
    }
}

static uint32_t find_value(bytes tiff, uint32_t tag) {
    if (!bytes_start_with(tiff, bytes_of("II")) && !bytes_start_with(tiff, bytes_of("MM")))
        return 0;
    uint64_t directory = read_number(tiff, 4, 4), count = read_number(tiff, directory, 2);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t entry = directory + 2 + i * ENTRY_SIZE;
        if (read_number(tiff, entry, 2) == tag) return read_value(tiff, entry);
    }
    return 0;
}

orientation exif_orientation_numbered(uint32_t value) {
    return orientations[value < COUNT_OF(orientations) ? value : 0];
}

orientation exif_orientation(bytes exif) {
    if (bytes_start_with(exif, EXIF_LABEL)) exif = bytes_after(exif, EXIF_LABEL.size);
    return exif_orientation_numbered(find_value(exif, TAG_ORIENTATION));
}
