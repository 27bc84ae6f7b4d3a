/* Turns timm's `pretrained_cfg` into the image settings of its transform for evaluation. For
 * hints_hub.c. */
#pragma once

#include "config/image_settings.h"

bool hints_from_timm(const json_t *timm, image_settings *s, error *err);
