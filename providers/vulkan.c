#include "providers/vulkan.h"

#define VK_NO_PROTOTYPES
#include <stdio.h>
#include <vulkan/vulkan_core.h>

#include "providers/library.h"

enum { MOST_DEVICES = 32 };

typedef struct vulkan {
    PFN_vkCreateInstance create;
    PFN_vkDestroyInstance destroy;
    PFN_vkEnumeratePhysicalDevices enumerate;
    PFN_vkGetPhysicalDeviceProperties describe;
} vulkan;

static int merit(VkPhysicalDeviceType type) {
    switch (type) {
        case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return 3;
        case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
        case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: return 2;
        default: return 1;
    }
}

static bool choose(const vulkan *vk, VkInstance instance, hardware *out) {
    VkPhysicalDevice devices[MOST_DEVICES];
    uint32_t count = MOST_DEVICES;
    if (vk->enumerate(instance, &count, devices) < 0) return false;
    for (int best = 0; count > 0; count--) {
        VkPhysicalDeviceProperties facts;
        vk->describe(devices[count - 1], &facts);
        if (merit(facts.deviceType) < best) continue;
        best = merit(facts.deviceType);
        *out = (hardware){.is_gpu = best > 1, .lanes = 1};
        snprintf(out->description, sizeof out->description, "%.100s%s", facts.deviceName,
                 out->is_gpu ? "" : ", in software");
    }
    return out->lanes > 0;
}

bool vulkan_best_device(void *loader, hardware *out, error *err) {
    vulkan vk;
    if (!library_bind(loader, "vkCreateInstance", (void *)&vk.create, err) ||
        !library_bind(loader, "vkDestroyInstance", (void *)&vk.destroy, err) ||
        !library_bind(loader, "vkEnumeratePhysicalDevices", (void *)&vk.enumerate, err) ||
        !library_bind(loader, "vkGetPhysicalDeviceProperties", (void *)&vk.describe, err))
        return false;

    VkApplicationInfo about = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                               .apiVersion = VK_API_VERSION_1_1};
    VkInstanceCreateInfo how = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &about};
    VkInstance instance;
    *out = (hardware){0};
    if (vk.create(&how, NULL, &instance) != VK_SUCCESS)
        return error_set(err, ERR_INTERNAL, "Vulkan has no driver that works");
    bool found = choose(&vk, instance, out);
    vk.destroy(instance, NULL);
    return found || error_set(err, ERR_INTERNAL, "Vulkan sees no device");
}
