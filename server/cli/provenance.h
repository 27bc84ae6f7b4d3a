/* What a picture that a command writes records of its making, so that a rerun can tell whether to
 * keep it. The record is in the file, so it goes wherever that is copied. For any thread. */
#pragma once

#include "config/model_info.h"
#include "server/pull/sha256.h"

typedef struct provenance {
    image_task task;
    sha256 photo;
    sha256 method; /* the model, its settings and the options */
} provenance;

typedef enum file_origin {
    ORIGIN_NO_IMAGE, /* or it cannot be read */
    ORIGIN_FOREIGN,
    ORIGIN_UNRECORDED, /* it may be a cut-out from before there were records */
    ORIGIN_RECORDED,
} file_origin;

/* These block on the disk. */

/* Reads only the start of the file. `out` is filled for ORIGIN_RECORDED. */
file_origin provenance_read(const char *path, provenance *out);
/* Whether a file with a record is still as it was written. */
bool provenance_is_intact(const char *path);
/* Of a model's file, and of the weights that it keeps in others. */
bool provenance_sum_model(const char *file, sha256 *out, error *err);

/* `flags` are the options that have an effect. */
sha256 provenance_method(const sha256 *model_sum, const model_info *m, const pair_list *flags);
/* `remark` follows the record, and may be empty. */
bool provenance_add(buffer *file, const provenance *p, const char *remark, error *err);
