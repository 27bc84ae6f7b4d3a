/* How a class is named in a reply, for photos and texts alike. For any thread. */
#pragma once

#include "config/text_file.h"

/* Its label, or else its number, as a JSON string. */
void label_put(buffer *out, const line_list *labels, size_t index);
/* "index":7,"label":"seven" */
void label_put_members(buffer *out, const line_list *labels, size_t index);
