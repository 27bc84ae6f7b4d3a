/* A model's own settings: the server's defaults, overridden by inferd.json in the model's folder,
 * and the class names in labels.txt. Both files are optional. */
#pragma once

#include "config/options.h"
#include "config/text_file.h"

typedef enum image_task {
    TASK_AUTO,
    TASK_CUTOUT,
    TASK_MASK,
    TASK_CLASSIFY,
    TASK_DETECT,
    TASK_SEGMENT,
    TASK_EMBED,
} image_task;

typedef enum channel_order { CHANNELS_RGB, CHANNELS_BGR } channel_order;
typedef enum image_layout { LAYOUT_AUTO, LAYOUT_NCHW, LAYOUT_NHWC } image_layout;
typedef enum activation { ACTIVATION_AUTO, ACTIVATION_NONE, ACTIVATION_SIGMOID } activation;

/* Zero means "work it out from the graph". */
typedef struct image_settings {
    image_task task;
    image_layout layout;
    channel_order channels;
    number_list scale, mean, std;
    uint64_t width, height;
    char *output;
    activation activation;
} image_settings;

typedef struct model_settings {
    char *device;
    device_choice device_choice; /* `device`, parsed */
    pair_list provider_options;
    uint64_t instances; /* 0 leaves it to each device */
    uint64_t max_batch;
    batching_mode batching;
    image_settings image;
    line_list labels;
} model_settings;

/* `folder` is NULL for a model that is a lone file. Free `out` whether this succeeds or not. */
bool model_settings_read(const char *folder, const options *defaults, model_settings *out,
                         error *err);
void model_settings_free(model_settings *s);
