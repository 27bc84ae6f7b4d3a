#include "image/exif.h"

#include <math.h>

enum { ORIENTATION = 274, X_RESOLUTION = 282, Y_RESOLUTION = 283, RESOLUTION_UNIT = 296 };
enum { NO_UNIT = 1, INCH, CENTIMETRE };

static const orientation orientations[] = {
    [2] = {.mirror_x = true},
    [3] = {.mirror_x = true, .mirror_y = true},
    [4] = {.mirror_y = true},
    [5] = {.transpose = true},
    [6] = {.transpose = true, .mirror_x = true},
    [7] = {.transpose = true, .mirror_x = true, .mirror_y = true},
    [8] = {.transpose = true, .mirror_y = true},
};

static tiff_directory tags_of(bytes exif) {
    if (bytes_start_with(exif, EXIF_LABEL)) exif = bytes_after(exif, EXIF_LABEL.size);
    return tiff_first_directory(exif);
}

orientation exif_orientation_numbered(uint64_t value) {
    return orientations[value < COUNT_OF(orientations) ? value : 0];
}

orientation exif_orientation(bytes exif) {
    return exif_orientation_numbered(tiff_integer(tags_of(exif), ORIENTATION, 0));
}

image_density exif_density(bytes exif) {
    return exif_density_in(tags_of(exif));
}

image_density exif_density_in(tiff_directory tags) {
    uint64_t unit = tiff_integer(tags, RESOLUTION_UNIT, 0);
    if (unit == NO_UNIT) return (image_density){0};
    return density_of(tiff_number(tags, X_RESOLUTION), tiff_number(tags, Y_RESOLUTION),
                      unit == CENTIMETRE ? CENTIMETRES_PER_INCH : 1);
}

void exif_write_density(image_density density, buffer *out) {
    enum { SHORT = 3 << 16, RATIONAL = 5 << 16, FRACTIONS_AT = 50, PARTS = 1000 };
    static const char head[] = "II*\0\x08\0\0\0\x03"; /* and a directory of three follows */
    // clang-format off
    const uint32_t words[] = {
        X_RESOLUTION | RATIONAL, 1, FRACTIONS_AT,
        Y_RESOLUTION | RATIONAL, 1, FRACTIONS_AT + 8,
        RESOLUTION_UNIT | SHORT, 1, INCH,
        0, /* no further directory */
        (uint32_t)lround(density.x * PARTS), PARTS,
        (uint32_t)lround(density.y * PARTS), PARTS,
    };
    // clang-format on
    buffer_append(out, head, sizeof head);
    buffer_append(out, words, sizeof words);
}
