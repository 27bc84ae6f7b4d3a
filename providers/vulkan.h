/* Asks Vulkan what WebGPU will run on. The plugin would take a software driver without a word. */
#pragma once

#include "base/hardware.h"

#define VULKAN_LOADER "libvulkan.so.1"

/* The best there is: a discrete GPU, else another kind, else software. */
bool vulkan_best_device(void *loader, hardware *out, error *err);
