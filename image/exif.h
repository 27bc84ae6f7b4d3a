/* Reads the one thing in EXIF data that changes a picture. */
#pragma once

#include "image/orientation.h"

/* What precedes the data in a JPEG. Some writers put it in other formats too. */
#define EXIF_LABEL ((bytes){"Exif\0", 6})

/* For the value of the tag, 1 to 8. Any other is upright. */
orientation exif_orientation_numbered(uint32_t value);

/* Takes any bytes, with or without the label. If they make no sense, the picture is upright. */
orientation exif_orientation(bytes exif);
