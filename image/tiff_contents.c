#include "image/tiff_contents.h"

#include "image/tiff_tags.h"

enum {
    SUBFILE_TYPE = 254,
    WIDTH = 256,
    COMPRESSION = 259,
    PHOTOMETRIC = 262,
    MAKE = 271,
    SUBDIRECTORIES = 330,
    CFA_PATTERN = 33422,
    DNG_VERSION = 50706,
    CANON_SLICES = 50752,
};
enum { REDUCED = 1, MASK = 4, COLOUR_FILTER_ARRAY = 32803, LINEAR_RAW = 34892 };
enum { MOST_DIRECTORIES = 8, MOST_SEARCHED_FOR_PAGES = 32 };

static bool holds_sensor_data(tiff_directory d) {
    /* Sony's, Epson's, two of Samsung's, Kodak's two, Nikon's and Pentax's. */
    static const uint16_t compressions[] = {32767, 32769, 32770, 32772, 32867, 65000, 34713, 65535};
    uint64_t photometric = tiff_integer(d, PHOTOMETRIC, 0);
    uint64_t compression = tiff_integer(d, COMPRESSION, 0);
    for (size_t i = 0; i < COUNT_OF(compressions); i++)
        if (compression == compressions[i]) return true;
    return photometric == COLOUR_FILTER_ARRAY || photometric == LINEAR_RAW ||
           tiff_count(d, CFA_PATTERN) || tiff_count(d, DNG_VERSION) || tiff_count(d, CANON_SLICES);
}

static bool is_reduced(tiff_directory d) {
    return tiff_integer(d, SUBFILE_TYPE, 0) & REDUCED;
}

bool tiff_is_camera_raw(bytes file) {
    tiff_directory first = tiff_first_directory(file), d = first;
    bool has_full_picture = false;
    for (size_t n = 0; d.at && n < MOST_DIRECTORIES; n++, d = tiff_next_directory(d)) {
        if (holds_sensor_data(d)) return true;
        for (uint32_t i = 0; i < MOST_DIRECTORIES; i++)
            if (holds_sensor_data((tiff_directory){file, tiff_integer(d, SUBDIRECTORIES, i)}))
                return true;
        has_full_picture |= !is_reduced(d);
    }
    /* Some makers mark nothing, and keep the data where only their own programs look. */
    return !has_full_picture && (tiff_count(first, SUBDIRECTORIES) || tiff_count(first, MAKE));
}

bool tiff_has_more_pages(bytes file) {
    uint64_t page_at = 0;
    tiff_directory d = tiff_first_directory(file);
    for (size_t n = 0; d.at && n < MOST_SEARCHED_FOR_PAGES; n++, d = tiff_next_directory(d)) {
        if (!tiff_count(d, WIDTH) || tiff_integer(d, SUBFILE_TYPE, 0) & (REDUCED | MASK)) continue;
        if (page_at && d.at != page_at) return true;
        page_at = d.at;
    }
    return false;
}
