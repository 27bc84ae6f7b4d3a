/* A task whose result is JSON, on several photos of one request. Each photo is a job of its own,
 * and as many are run at once as make a batch. A bad photo fails alone. */
#pragma once

#include "server/inference/request.h"
#include "server/tasks/vision/photo_input.h"
#include "server/tasks/vision/result_list.h"

/* `order`, whose own file is not read, and `files` must outlive the request. */
void photo_set_start(request *r, const photo_order *order, const photo_file *files, size_t count,
                     request_step *next);

/* For `next`, which may take the data away: the first photo's members, and "results". */
result *photo_set_result(request *r);
/* ERR_NONE if any photo gave a result, or else the kind of the first one's error. */
error_kind photo_set_failure(request *r);
