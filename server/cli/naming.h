/* What `inferd cutout` reads into a file's name, and the names that it gives. */
#pragma once

#include "server/cli/work_item.h"

bool naming_is_photo(const char *name);
bool naming_is_result(const char *name);
/* Whether `output` names one image file rather than a folder. Gives its extension, or NULL. */
const char *naming_file_extension(const char *output);

/* a.jpg and a.png become a_jpg_nbg.png and a_png_nbg.png. What still collides gets a number. Case
 * is ignored, as the disk may ignore it. Sorts the items, frees repeats, and returns how many are
 * left. */
size_t naming_name_outputs(work_item *items, size_t count, const char *suffix);
