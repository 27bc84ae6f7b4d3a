/* Reads the files that lie beside a model, all of which are optional. It blocks on the disk, and is
 * for any thread. `folder` is NULL for a model that is a lone file. Free `out` even after a
 * failure. */
#pragma once

#include "config/model_settings.h"

/* In a model's folder: where --model-config-name chooses from. */
#define CONFIGS_FOLDER "configs"

bool model_folder_has_settings(const char *folder);
/* The server's defaults, overridden by config.pbtxt and then by inferd.json. Unless it is NULL,
 * `config` is Triton's JSON, and takes the place of the first. */
bool model_folder_read_settings(const char *folder, const char *config, const options *defaults,
                                model_settings *out, error *err);
/* Those, the labels, and Hugging Face's files. */
bool model_folder_read(const char *folder, const char *config, const options *defaults,
                       model_settings *out, error *err);

/* The same for a model file that is named by its own path, less config.pbtxt, which describes a
 * repository's folder. The files are those beside it; or, if there are none and it lies in onnx/ or
 * a version's folder, those above. */
bool model_folder_read_around(const char *file, const options *defaults, model_settings *out,
                              error *err);
/* Their folder, which the caller frees, and their names, with spaces between. */
char *model_folder_around(const char *file);
extern const char model_folder_file_names[];
bool model_folder_has_files(const char *folder);
