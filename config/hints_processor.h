/* Turns the steps of a transformers image processor into image settings. For hints_hub.c. */
#pragma once

#include "config/image_settings.h"

#define PROCESSOR_FILE "preprocessor_config.json"

/* Warnings name `path`. A value that makes no sense is an error, since passing over it would feed
 * the model wrongly with no sign of it. */
bool hints_from_processor(json_t *file, const json_t *config, const char *path, image_settings *s,
                          error *err);
