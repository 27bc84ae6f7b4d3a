/* Lists the samples that --samples names, as the kind that a model takes. It blocks on the disk. */
#pragma once

#include "server/optimize/samples.h"

/* Fails if there is none. Free `out` either way. */
bool sample_files_list(const char *path, const model_info *m, sample_list *out, error *err);
