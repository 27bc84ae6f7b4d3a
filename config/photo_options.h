/* What a request, or `inferd cutout`, may ask of a photo task. */
#pragma once

#include "config/image_settings.h"

typedef enum result_format { FORMAT_PNG, FORMAT_WEBP, FORMAT_JPEG, FORMAT_JSON } result_format;

typedef struct photo_options {
    result_format format;
    uint64_t quality; /* 0 for the usual */
    uint8_t background[4];
    bool crop, refine, clean, mask_only;
    uint64_t padding;
    number_list threshold, iou;
    uint64_t top; /* 0 for the usual */
    bool normalize;
} photo_options;

/* Passes over keys that it does not know, and empty values, as a form's unfilled fields are. It
 * also takes rembg's names. */
bool photo_options_read(const pair_list *given, image_task task, photo_options *out, error *err);
