/* A GPU's load, memory and power, from NVIDIA's management library. Nothing fails without it. */
#pragma once

#include "base/hardware.h"

void nvml_open(const char *uuid);
void nvml_close(void);
/* Leaves what it cannot read as it is. */
void nvml_read(uint64_t out[GAUGE_COUNT]);
