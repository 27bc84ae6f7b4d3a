/* The doctor's report on a set of devices that has been chosen. */
#pragma once

#include "server/runners/device_set.h"

/* `failure` is NULL if the choice succeeded. */
void doctor_report_put_text(buffer *out, const device_set *s, const error *failure);
void doctor_report_put_json(buffer *out, const device_set *s, const error *failure);
