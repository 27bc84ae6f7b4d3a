/* The groups of rows, each in the families_*.c of its name. */
#pragma once

#include "config/family.h"

extern const family classifier_families[], detector_families[], face_families[],
    ultralytics_families[], yolo_families[];
