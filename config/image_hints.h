/* What a model's makers say about feeding it. Each fills in only what is still unsaid, and gives
 * labels only if there are none. */
#pragma once

#include "config/image_settings.h"
#include "config/text_file.h"

/* Hugging Face's preprocessor_config.json and config.json, transformers' or timm's. Neither need be
 * there. */
typedef struct hub_files {
    json_t *processor, *config;
    char *processor_path;
    error problem; /* which matters only to a model that takes photos */
} hub_files;

/* Blocks on the disk. `out` starts zeroed. */
void hub_files_read(const char *folder, hub_files *out);
void hub_files_free(hub_files *files);

bool hints_from_hub(const hub_files *files, image_settings *s, line_list *labels, error *err);

/* The graph's metadata: Ultralytics', and ONNX's own for images. */
void hints_from_metadata(const pair_list *metadata, image_settings *s, line_list *labels);
/* How many classes Ultralytics' `names` has. */
size_t metadata_count_names(const pair_list *metadata);
