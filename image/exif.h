/* The two things in EXIF data that bear on a picture. The readers take any bytes, with or without
 * the label. */
#pragma once

#include "image/density.h"
#include "image/orientation.h"
#include "image/tiff_tags.h"

/* What precedes the data in a JPEG. Some writers put it in other formats too. */
#define EXIF_LABEL ((bytes){"Exif\0", 6})

/* For the value of the tag, 1 to 8. Any other is upright. */
orientation exif_orientation_numbered(uint64_t value);
/* If the bytes make no sense, the picture is upright. */
orientation exif_orientation(bytes exif);

/* Along the stored picture's axes. */
image_density exif_density(bytes exif);
image_density exif_density_in(tiff_directory tags);
/* Appends data that says nothing else, with no label. */
void exif_write_density(image_density density, buffer *out);
