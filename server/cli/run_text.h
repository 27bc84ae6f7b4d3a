/* `inferd run` for a text model: each line of its files gets a line of JSON. */
#pragma once

#include "config/options.h"
#include "config/text_settings.h"

enum { RUN_IS_FOR_PHOTOS = -1 };

/* TEXT_AUTO unless it is a task that can be done on a line. */
text_task run_text_task(const char *name);

/* Returns the exit status. Photos can be embedded and classified too, and the model decides: for
 * one that is not a text model it reads no input, and returns RUN_IS_FOR_PHOTOS. */
int run_text(const options *o, text_task task);
