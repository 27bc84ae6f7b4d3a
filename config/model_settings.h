/* A model's own settings: the server's defaults, overridden by inferd.json in the model's folder,
 * and the class names in labels.txt. Both files are optional. */
#pragma once

#include "config/image_settings.h"
#include "config/options.h"
#include "config/text_file.h"

typedef struct model_settings {
    char *device;
    device_choice device_choice; /* `device`, parsed */
    pair_list provider_options;
    uint64_t instances; /* 0 leaves it to each device */
    uint64_t max_batch;
    batching_mode batching;
    json_t *image_object;
    image_settings image; /* that, parsed */
    line_list labels;
} model_settings;

/* `folder` is NULL for a model that is a lone file. Free `out` whether this succeeds or not. */
bool model_settings_read(const char *folder, const options *defaults, model_settings *out,
                         error *err);
void model_settings_free(model_settings *s);
