/* The groups of rows, each in the families_*.c of its name. */
#pragma once

#include "config/family.h"

extern const family classifier_families[], detector_families[], face_families[],
    ultralytics_families[], yolo_families[], depth_families[], picture_families[], ocr_families[],
    refused_families[], segmenter_families[];

/* Whether the main output could as well be a picture as three classes. */
bool may_give_picture(const evidence *e);
