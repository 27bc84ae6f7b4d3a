/* Turns a file's bytes into a picture. The bytes decide the format, never a name. */
#pragma once

#include "base/error.h"
#include "image/image.h"

/* Reads only the header, so it is quick and allocates nothing that the size decides. */
bool image_count_pixels(bytes file, uint64_t *out, error *err);

/* Gives RGBA in sRGB, turned upright. Check image_count_pixels() against a limit first. */
bool image_decode(bytes file, image *out, error *err);
