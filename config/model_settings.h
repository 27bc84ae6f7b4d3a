/* A model's own settings, and its class names. model_folder.h reads them. */
#pragma once

#include "config/image_hints.h"
#include "config/label_file.h"
#include "config/options.h"
#include "config/pipeline_settings.h"
#include "config/table_layout.h"
#include "config/text_folder.h"
#include "config/text_settings.h"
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
    char *note;                  /* for people who try the model */
    pair_list provider_options;
    uint64_t instances; /* 0 leaves it to each device */
    capture_mode capture;

    batching_mode batching;
    uint64_t max_batch;
    uint64_t batch_delay, batch_wanted; /* a run waits this long for this many rows */
    uint64_t queue_limit, queue_timeout, priority;

    triton_config triton;
    pipeline_settings pipeline;
    image_settings image;
    text_settings text;
    table_settings table;
    json_t *table_object;
    line_list labels;
    label_file label_file;
    hub_files hub;           /* until the graph has shown what they are needed for */
    text_folder text_folder; /* likewise */
    json_t *image_object, *text_object, *versions_object,
        *padding_object; /* as inferd.json has them */
    json_t *ocr_object;
} model_settings;

void model_settings_init(model_settings *out, const options *defaults);
/* Overrides what inferd.json names. A missing file is ERR_NOT_FOUND. */
bool model_settings_read_json(const char *path, model_settings *s, error *err);
/* Checks and parses what a file has just set. */
bool model_settings_check(model_settings *s, error *err);
void model_settings_free(model_settings *s);

/* `rank` is 0 for the highest version that there is. */
bool version_policy_selects(const version_policy *p, int64_t version, size_t rank);
