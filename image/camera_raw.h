/* Tells the files that hold a camera's undeveloped data. Most are TIFF files, whose first picture
 * is a thumbnail that would pass for the photo. */
#pragma once

#include "base/buffer.h"

/* For a file that starts as a TIFF does. */
bool tiff_is_camera_raw(bytes file);
