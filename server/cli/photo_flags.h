/* The flags that are a photo task's options. They go through the same table as a request's. */
#pragma once

#include "config/options.h"
#include "config/photo_options.h"

/* Also takes the format from the name of the -o file. It warns of flags that have no effect, and
 * leaves the others in `given`. Free that either way. */
bool photo_flags_read(const options *o, image_task task, pair_list *given, photo_options *out,
                      error *err);
