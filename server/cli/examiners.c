#include "server/cli/examiners.h"

#include "server/inference/ensemble_plan.h"
#include "server/tasks/vision/ocr_plan.h"

const pipeline_examiner *const pipeline_examiners[PIPELINE_KIND_COUNT] = {
    [PIPELINE_ENSEMBLE] = &ensemble_examiner,
    [PIPELINE_OCR] = &ocr_examiner,
};
