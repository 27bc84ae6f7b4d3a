/* HEIC and AVIF may name their colours by the numbers of ITU-T H.273 instead of by a profile. */
#pragma once

#include <libheif/heif.h>

#include "base/buffer.h"

/* An ICC profile that says the same; empty if the numbers make no sense. */
buffer nclx_to_icc(const struct heif_color_profile_nclx *nclx);
