/* Which ONNX Runtime the runners load when --runtime names none. For the loop's thread. */
#pragma once

#include "config/device_choice.h"

/* The one that `inferd get-runtime` fetched for the device; else the one that an installed inferd
 * carries; else the one that it was built with. The first answer stands for the process's life. */
const char *default_runtime(const device_choice *device);
