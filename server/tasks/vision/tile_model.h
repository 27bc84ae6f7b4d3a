/* What an image-to-image model takes and gives, tile by tile. For any thread. */
#pragma once

#include "image/mosaic.h"
#include "server/models/model.h"

tile_terms tile_terms_of(const model_info *m);
/* What the model's input takes for a tile of this size. */
size_t tile_input_bytes(const model_info *m, image_size tile);
/* Gives the job an RGBA tile as it is, with no resizing. */
bool tile_feed(job *j, const image *tile, error *err);
/* Fails unless the output is the tile's picture, `known.scale` times as large. */
bool tile_read(const model_info *m, const tensor *output, image_size tile, picture_traits known,
               tile_format *out, error *err);

/* Declared shapes often hide a model's scale, and nothing declares its range; nor would a dark or a
 * pale photo show it. So it is given a card that runs from black to white. */
image_size tile_card_size(const model_info *m);
bool tile_feed_card(job *j, error *err);
bool tile_read_card(const job *j, picture_traits *out, error *err);
