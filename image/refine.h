/* Edge refinement. A model's mask is far coarser than the photo, and a soft edge in the photo still
 * holds some of the old background's colour. This mends both, from the colours near the edge. */
#pragma once

#include "image/image.h"

/* Changes `alpha`, a grey picture of the photo's size, near its edge, and gives the pixels there
 * the subject's own colour. `coarseness` is how many pixels one pixel of the model's mask spans.
 * Where subject and background look alike, the mask stays much as it is. */
bool refine(image *photo, image *alpha, double coarseness, unsigned threads, error *err);

/* The most that it allocates, which stops growing at 24 MiB. */
uint64_t refine_memory(uint64_t pixels);
