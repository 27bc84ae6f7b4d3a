/* Finds the image files, and the options that came with them, in a request's body: a raw file, a
 * multipart or URL-encoded form, JSON, base64 or a data URL. For any thread. */
#pragma once

#include "base/pairs.h"
#include "server/api/ignored.h"
#include "server/tasks/vision/photo_set.h"

/* Zeroed, it is empty. */
typedef struct photo_upload {
    pair_list fields;  /* may already hold those of the query */
    photo_file *files; /* in the order they came; their data lies in the body */
    size_t file_count;
    ignored_list ignored; /* what is neither */
    bool is_text;         /* it has a member "text", and nothing that is meant as a photo */
} photo_upload;

/* An empty value, as of a form's unfilled field, is passed over. `classes` adds up; of any other
 * option that is repeated the last counts, and it is named as ignored if an earlier one differed.
 */
void upload_add_field(photo_upload *u, bytes name, bytes value);
/* The body is followed by JSON_PADDING NULs, and is decoded where it lies. `content_type` may be
 * NULL. Success means at least one file. Free `out` either way. */
bool upload_read(buffer *body, const char *content_type, photo_upload *out, error *err);
void upload_free(photo_upload *u);
