/* What a TIFF file holds beside its first picture. Each takes a file that starts as a TIFF does. */
#pragma once

#include "base/buffer.h"

/* A camera's undeveloped data, behind a thumbnail that would pass for the photo. */
bool tiff_is_camera_raw(bytes file);
/* Previews and masks are no pages. */
bool tiff_has_more_pages(bytes file);
