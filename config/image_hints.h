/* What a model's makers say about feeding it. Each fills in only what is still unsaid, and gives
 * labels only if there are none. */
#pragma once

#include "config/image_settings.h"
#include "config/text_file.h"

/* Hugging Face's preprocessor_config.json and config.json, transformers' or timm's. Neither need be
 * there. */
bool hints_from_hub(const char *folder, image_settings *s, line_list *labels, error *err);

/* The graph's metadata: Ultralytics', and ONNX's own for images. */
void hints_from_metadata(const pair_list *metadata, image_settings *s, line_list *labels);
