/* What a request, `inferd run` or `inferd cutout` may ask of a photo task. For any thread. */
#pragma once

#include "config/image_settings.h"

typedef enum result_format { FORMAT_PNG, FORMAT_WEBP, FORMAT_JPEG, FORMAT_JSON } result_format;

enum { LONGEST_CLASSES = 2000 };

typedef struct photo_options {
    result_format format;
    uint64_t quality; /* 0 for the usual */
    uint8_t background[4];
    bool crop, refine, clean, mask_only;
    uint64_t padding;
    uint32_t width, height; /* of a cut-out's canvas; 0 for none */
    number_list fill;
    number_list threshold, iou;
    uint64_t top; /* 0 for the usual */
    bool normalize, masks, columns;
    char classes[LONGEST_CLASSES + 1]; /* labels or indices, with commas between; "" for all */
} photo_options;

/* Passes over keys that the task does not take, and empty values, as a form's unfilled fields are.
 * It also takes rembg's names. */
bool photo_options_read(const pair_list *given, image_task task, photo_options *out, error *err);

/* Whether any task takes it. */
bool photo_option_exists(bytes name);
/* Whether this task takes it, and the other options leave it anything to decide. */
bool photo_option_has_effect(const char *name, image_task task, const photo_options *o);

/* Else the result is a picture, in `format`. */
bool photo_result_is_json(image_task task, const photo_options *o);
