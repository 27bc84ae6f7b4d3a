/* The mask of one detected object, as COCO's run lengths over the photo. For the thread that is
 * doing the request's work. */
#pragma once

#include "server/tasks/vision/candidates.h"

/* Appends {"size":[h,w],"counts":[...]}, from the model's output of masks or of prototypes. */
bool instance_mask_put(charged_buffer *out, const candidates *c, const candidate *one,
                       const tensor *masks, error *err);
