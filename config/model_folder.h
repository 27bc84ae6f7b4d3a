/* Reads the files that lie beside a model, all of which are optional. It blocks on the disk, and is
 * for any thread. `folder` is NULL for a model that is a lone file. Free `out` even after a
 * failure. */
#pragma once

#include "config/model_settings.h"

bool model_folder_has_settings(const char *folder);
/* The server's defaults, overridden by config.pbtxt and then by inferd.json. */
bool model_folder_read_settings(const char *folder, const options *defaults, model_settings *out,
                                error *err);
/* Those, the labels, and Hugging Face's files. */
bool model_folder_read(const char *folder, const options *defaults, model_settings *out,
                       error *err);
