/* A model's own settings: the server's defaults, overridden by config.pbtxt and then by inferd.json
 * in the model's folder; and the class names in labels.txt. All three files are optional. */
#pragma once

#include "config/image_settings.h"
#include "config/options.h"
#include "config/triton_config.h"

/* Lower is more urgent, so a request can ask to go before the usual ones or after them. */
enum { USUAL_PRIORITY = 2 };

typedef struct version_policy {
    uint64_t latest; /* how many of the highest are served */
    buffer named;    /* and which others, as int64_t */
} version_policy;

typedef struct model_settings {
    char *file_name; /* if it is not model.onnx or model.ort */
    version_policy versions;

    char *device;
    device_choice device_choice; /* `device`, parsed */
    pair_list provider_options;
    uint64_t instances; /* 0 leaves it to each device */
    capture_mode capture;

    batching_mode batching;
    uint64_t max_batch;
    uint64_t batch_delay, batch_wanted; /* a run waits this long for this many rows */
    uint64_t queue_limit, queue_timeout, priority;

    triton_config triton;
    image_settings image;
    line_list labels;
    json_t *image_object, *versions_object, *padding_object; /* as inferd.json has them */
} model_settings;

/* `folder` is NULL for a model that is a lone file. Free `out` whether this succeeds or not. */
bool model_settings_read(const char *folder, const options *defaults, model_settings *out,
                         error *err);
bool model_settings_read_labels(const char *folder, model_settings *s, error *err);
void model_settings_free(model_settings *s);

/* `rank` is 0 for the highest version that there is. */
bool version_policy_selects(const version_policy *p, int64_t version, size_t rank);
