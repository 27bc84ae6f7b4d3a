/* What the commands read into a file's name, and the names that they give. */
#pragma once

#include "config/photo_options.h"
#include "server/cli/work_item.h"

bool naming_is_photo(const char *name);
bool naming_is_json(const char *name);
/* Whether it is hidden, or where a NAS or a desktop keeps thumbnails, snapshots or rubbish. */
bool naming_is_systems_own(const char *name);
/* Whether it is one that `inferd cutout` gives; or one of those as a file manager copies it. */
bool naming_is_cutout(const char *name);
bool naming_is_copy_of_cutout(const char *name);

/* Whether `output` names one image file rather than a folder. Gives its extension, or NULL. */
const char *naming_file_extension(const char *output);
/* FORMAT_JSON for a kind of image that cannot be written. */
result_format naming_format_of(const char *extension);
const char *naming_extension_of(result_format format);

/* a.jpg and a.png become a_jpg_nbg.png and a_png_nbg.png. What still collides gets a number. Case
 * is ignored, as the disk may ignore it. Sorts the items, frees repeats, and returns how many are
 * left. */
size_t naming_name_outputs(work_item *items, size_t count, const char *suffix);
