/* Completes a model that an earlier pull left without the files for text. They come from the commit
 * that its weights came from, and nothing that is in its folder is changed. It blocks, as
 * pull_model() does. */
#pragma once

#include "config/options.h"

/* Whether the folder records a pull. */
bool pull_made(const char *folder);
/* Tells on standard error what it adds. */
bool pull_missing(const options *o, const char *folder, error *err);
