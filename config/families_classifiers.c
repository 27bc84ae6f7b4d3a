/* The families that classify. */
#include "config/families.h"

static match is_ultralytics(const evidence *e) {
    return evidence_is_ultralytics(e, "classify") ? BY_METADATA : NO_MATCH;
}

const family classifier_families[] = {
    {"Ultralytics classify", is_ultralytics, TASK_CLASSIFY, .feeding = "fit=crop anchor=center_even"},
    {0},
};
