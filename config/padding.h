/* Lets requests of different lengths share a batch: the shorter inputs are padded along one axis,
 * and the outputs trimmed again. Only a model's maker knows that this is harmless, so it is opt-in
 * for any but a text model. */
#pragma once

#include <jansson.h>

#include "base/signature.h"

/* Reads inferd.json's "padding" into the specs' `pad_axis` and `pad_bits`. */
bool padding_apply(json_t *padding, signature *s, error *err);
/* Has an output's axis trimmed if it has the name of one that is padded. */
void padding_trim_by_name(signature *s);
