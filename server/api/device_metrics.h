/* The part of /metrics that is about devices. */
#pragma once

#include "server/api/exposition.h"
#include "server/runners/device_set.h"

void expose_devices(exposition *e, const device_set *s);
